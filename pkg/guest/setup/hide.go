package setup

import (
	"context"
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
	// maxFiles is the most that a folder can have, and not be taken for one of dependencies.
	maxFiles = 1000
)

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

func rulesFor(checkout, top string) (lines []string) {
	_ = filepath.WalkDir(filepath.Join(checkout, top), func(path string, entry fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, checkout+"/")
		switch {
		case len(lines) > 2*maxFiles:
			lines = []string{unpack.IgnoreRule(top)}
			return fs.SkipAll
		case entry == nil:
		case !entry.IsDir():
			lines = append(lines, fmt.Sprintf(stampLine, name, stamp(path)), unpack.IgnoreRule(name))
		case holdsDependencies(path):
			lines = append(lines, unpack.IgnoreRule(name))
			return fs.SkipDir
		}
		return nil
	})
	return lines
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

// Reveal lets git see each file of the set-up's that has changed since, such as a lockfile. It comes before work is saved.
func Reveal(checkout string) error {
	content, _ := os.ReadFile(filepath.Join(checkout, excludeFile)) // #nosec G304 -- the sandbox's own
	var kept strings.Builder
	hasChanged := false
	for line := range strings.Lines(string(content)) {
		if hasChanged {
			hasChanged = false
			continue
		}
		var name string
		var made int64
		_, err := fmt.Sscanf(line, stampLine, &name, &made)
		hasChanged = err == nil && stamp(filepath.Join(checkout, name)) != made
		if !hasChanged {
			kept.WriteString(line)
		}
	}
	if kept.Len() == len(content) {
		return nil
	}
	return git.WriteFile(checkout, excludeFile, kept.String())
}
