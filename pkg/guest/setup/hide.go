package setup

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/guest/unpack"
)

// What a set-up has made must reach no checkpoint and no PR, even where the project's own rules would let it.
// But what an agent makes of it is work. So a file is hidden only while it is as the set-up left it, and a folder
// only if it is one of dependencies.
const (
	excludeFile = ".git/info/exclude"
	// stampLine comes before the rule for one file.
	stampLine = "# installed: %q %d"
	// folderPrefix begins the line before the rules for a folder of many files. The rest of it is an installedFolder.
	folderPrefix = "# installed folder: "
	// maxFiles is the most files of a folder that get a rule each. Git tries every rule on every file.
	maxFiles = 1000
)

type installedFolder struct {
	Name   string           `json:"name"`
	Stamps map[string]int64 `json:"stamps"`
}

// hide takes the paths that were new to the checkout.
func hide(ctx context.Context, checkout string, names []string) error {
	// It fails for a path in a submodule. Hiding one that is ignored already does no harm.
	ignored, _ := unpack.Ignored(ctx, git.Runner{Dir: checkout}, names)
	before, _ := os.ReadFile(filepath.Join(checkout, excludeFile)) // #nosec G304 -- the sandbox's own
	lines := []string{string(before)}
	for _, name := range unpack.Without(names, ignored) {
		lines = append(lines, rulesFor(checkout, name)...)
	}
	return git.WriteFile(checkout, excludeFile, strings.Join(lines, "\n")+"\n")
}

func rulesFor(checkout, top string) []string {
	var files, folders []string
	installed := installedFolder{Name: top, Stamps: map[string]int64{}}
	walkWork(checkout, top, func(name string, isFolder bool) {
		if isFolder {
			folders = append(folders, unpack.IgnoreRule(name))
			return
		}
		installed.Stamps[name] = stamp(filepath.Join(checkout, name))
		files = append(files, fmt.Sprintf(stampLine, name, installed.Stamps[name]), unpack.IgnoreRule(name))
	})
	if len(installed.Stamps) > maxFiles {
		encoded, _ := json.Marshal(installed)
		files = append([]string{folderPrefix + string(encoded)}, installed.hideAll()...)
	}
	return append(files, folders...)
}

// walkWork visits the files at or below top, and the folders of dependencies, which it does not enter.
func walkWork(checkout, top string, visit func(name string, isFolder bool)) {
	_ = filepath.WalkDir(filepath.Join(checkout, top), func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || (entry.IsDir() && !holdsDependencies(path)) {
			return nil
		}
		if visit(strings.TrimPrefix(path, checkout+"/"), entry.IsDir()); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

func holdsDependencies(folder string) bool {
	has := func(mark string) bool {
		_, err := os.Lstat(filepath.Join(folder, mark))
		return err == nil
	}
	return slices.Contains([]string{"node_modules", "__pycache__", ".gradle"}, filepath.Base(folder)) ||
		strings.HasSuffix(folder, ".egg-info") || strings.HasSuffix(folder, "/vendor/bundle") ||
		slices.ContainsFunc([]string{"pyvenv.cfg", "CACHEDIR.TAG", ".git"}, has)
}

func stamp(path string) int64 {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// Reveal lets git see each file of the set-up's that has changed since, such as a lockfile, and each that is new among them.
// It comes before work is saved.
func Reveal(checkout string) error {
	content, _ := os.ReadFile(filepath.Join(checkout, excludeFile)) // #nosec G304 -- the sandbox's own
	lines := strings.Split(string(content), "\n")
	var rules []string
	for i := 0; i < len(lines); i++ {
		var name string
		var made int64
		if _, err := fmt.Sscanf(lines[i], stampLine, &name, &made); err == nil && stamp(filepath.Join(checkout, name)) != made {
			i++
			continue
		}
		rules = append(rules, lines[i])
		var folder installedFolder
		if encoded, found := strings.CutPrefix(lines[i], folderPrefix); found && json.Unmarshal([]byte(encoded), &folder) == nil {
			// These come right here, so that a later rule, such as one for a file of --copy, still holds.
			rules = append(rules, folder.rules(checkout)...)
			for inside := unpack.IgnoreRule(folder.Name) + "/"; i+1 < len(lines) && (lines[i+1] == inside+"**" || strings.HasPrefix(lines[i+1], "!"+inside)); {
				i++
			}
		}
	}
	if slices.Equal(rules, lines) {
		return nil
	}
	return git.WriteFile(checkout, excludeFile, strings.Join(rules, "\n"))
}

// rules hide the files that are as the set-up left them. A folder in which too much has changed is all work.
func (f installedFolder) rules(checkout string) []string {
	var exceptions []string
	walkWork(checkout, f.Name, func(name string, isFolder bool) {
		if made, found := f.Stamps[name]; !isFolder && (!found || stamp(filepath.Join(checkout, name)) != made) {
			exceptions = append(exceptions, "!"+unpack.IgnoreRule(name))
		}
	})
	if len(exceptions) > maxFiles {
		return nil
	}
	return append(f.hideAll(), exceptions...)
}

// hideAll hides every file and no folder, because git looks for no exception in a folder that it ignores.
func (f installedFolder) hideAll() []string {
	all := unpack.IgnoreRule(f.Name) + "/**"
	return []string{all, "!" + all + "/"}
}
