// Package toolchain reads a repository's files as data, and works out its tools, their versions and its install command.
package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/text/usertext"
)

// Every start pays for detection, so its work is bounded.
const (
	maxFile = 1 << 20
	// maxFolders is how many folders of each language have their files read.
	maxFolders = 50
	// untrackedDepth is how many folders deep git looks for untracked files, unless the user is deeper.
	untrackedDepth = 3
)

// aside are the folders whose manifests are not the project's own. So are hidden ones, and a template's {{name}}.
var aside = []string{
	"doc", "docs", "template", "templates",
	"test", "tests", "testing", "__tests__", "spec", "testdata", "fixture", "fixtures", "__fixtures__",
	"node_modules", "vendor", "vendored", "third_party", "third-party", "3rdparty", "subprojects", "venv",
	"android", "ios", // No sandbox has their SDKs.
}

// examples are set aside too, unless the repository has no other project.
var examples = []string{"example", "examples", "sample", "samples", "demo", "demos"}

// helpers are like examples, at the top of the repository. Further down, these are ordinary names of packages.
var helpers = []string{"bench", "benchmark", "benchmarks", "contrib", "hack", "script", "scripts", "support", "tools", "utils"}

// Project is what a repository's files ask for.
type Project struct {
	// start is the folder where the user is.
	start string
	needs []need
	steps []step
	// unread says which files could not be read, and why.
	unread []string
	// browserUser is a manifest that depends on Playwright or Puppeteer, or empty.
	browserUser string
}

// Read looks at the worktree that repo runs at the top of. The user is in start, which is relative to that.
// head is the commit that a set-up would run on, or empty.
func Read(ctx context.Context, repo git.Runner, head, start string) (*Project, error) {
	start = path.Clean(start)
	depth := max(untrackedDepth, strings.Count(start, "/")+1)
	var committed, present string
	var listing errgroup.Group
	listing.Go(func() (err error) {
		present, err = repo.Output(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard",
			"--exclude="+strings.Repeat("/*", depth+1)+"/")
		return err
	})
	listing.Go(func() (err error) {
		if head != "" {
			committed, err = repo.Output(ctx, "ls-tree", "-r", "-z", "--name-only", head)
		}
		return err
	})
	if err := listing.Wait(); err != nil {
		return nil, err
	}
	return readListed(repo.Dir, start, committed, present)
}

// readListed takes two lists of paths, as git prints them with -z.
func readListed(dir, start, committed, present string) (*Project, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	inWorktree := newScan(root, start, present)
	inWorktree.run()
	project := inWorktree.Project
	if committed == present {
		return &project, nil
	}
	// A set-up has only committed files, and needs the tools that those imply.
	if atCommit := newScan(root, start, committed); !maps.Equal(atCommit.files, inWorktree.files) {
		atCommit.run()
		project.steps = atCommit.steps
		project.needs = append(project.needs, atCommit.needs...)
	}
	return &project, nil
}

// scan is one reading of a list of files.
type scan struct {
	Project
	root *os.Root
	// files has the paths of those that detection knows, and named has their folders by the file's name.
	files map[string]bool
	named map[string][]string
	// conventions are the files that isConvention.
	conventions []string
	// hasC has the folders with sources in C or C++ in or below them.
	hasC  map[string]bool
	texts map[string]string
	// listed has all the paths, each between two NULs.
	listed string
	// hasNoOther means that examples and helpers count, for want of another project.
	hasNoOther bool
}

func newScan(root *os.Root, start, paths string) *scan {
	s := &scan{
		Project: Project{start: start}, root: root, listed: "\x00" + paths + "\x00",
		files: map[string]bool{}, named: map[string][]string{}, hasC: map[string]bool{}, texts: map[string]string{},
	}
	for file := range strings.SplitSeq(paths, "\x00") {
		switch name := path.Base(file); path.Ext(name) {
		case ".c", ".cc", ".cpp", ".cxx":
			if folder := path.Dir(file); !s.hasC[folder] && s.isOwn(folder) {
				for _, above := range upFrom(folder) {
					s.hasC[above] = true
				}
			}
		default:
			if !s.files[file] && isConvention(file) && isPlain(file) {
				s.files[file], s.conventions = true, append(s.conventions, file)
			}
			if !s.files[file] && isKnown(file, name) && isPlain(file) {
				s.files[file] = true
				s.named[name] = append(s.named[name], path.Dir(file))
			}
		}
	}
	return s
}

func (s *scan) run() {
	for _, read := range []func(){s.versionFiles, s.c, s.node, s.python, s.rust, s.golang, s.java, s.ruby} {
		read()
	}
	if !s.hasNoOther && len(s.needs) == 0 {
		s.hasNoOther = true
		s.run()
		return
	}
	s.findBrowserUser()
	// An optional project chooses versions only of the tools that no other uses. npm is used wherever Node is.
	used := map[string]bool{model.NPM: true}
	for i, n := range s.needs {
		s.needs[i].optional = s.isOptional(languageOf(n.tool), n.folder)
		used[n.tool] = used[n.tool] || !s.needs[i].optional
	}
	for i, n := range s.needs {
		s.needs[i].overruled = n.optional && used[n.tool]
	}
}

// isPlain reports whether a path looks the same in a command as it acts.
func isPlain(file string) bool {
	return utf8.ValidString(file) && !strings.ContainsFunc(file, func(r rune) bool { return !unicode.IsPrint(r) })
}

// upFrom lists a folder and those above it, to the top.
func upFrom(folder string) []string {
	folders := []string{folder}
	for folder != path.Dir(folder) {
		folder = path.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

func depthOf(folder string) int {
	if folder == "." {
		return 0
	}
	return strings.Count(folder, "/") + 1
}

// holds reports whether inner is the folder outer, or is below it.
func holds(outer, inner string) bool {
	return outer == "." || outer == inner || strings.HasPrefix(inner, outer+"/")
}

func isInAny(folders []string, inner string) bool {
	return slices.ContainsFunc(folders, func(outer string) bool { return holds(outer, inner) })
}

// isOwn reports whether a folder is part of the project proper. The one where the user is always is.
func (s *scan) isOwn(folder string) bool {
	for ; !holds(folder, s.start); folder = path.Dir(folder) {
		name := strings.ToLower(path.Base(folder))
		isLesser := slices.Contains(examples, name) || slices.Contains(helpers, strings.ToLower(folder))
		if strings.HasPrefix(name, ".") || strings.Contains(name, "{{") || slices.Contains(aside, name) || isLesser && !s.hasNoOther {
			return false
		}
	}
	return true
}

// folders lists the project's own that have one of the files, each before those below it.
func (s *scan) folders(names ...string) (folders []string) {
	for _, name := range names {
		for _, folder := range s.named[path.Base(name)] {
			if above, found := strings.CutSuffix("/"+path.Join(folder, path.Base(name)), "/"+name); found {
				folders = append(folders, path.Clean("."+above))
			}
		}
	}
	slices.SortFunc(folders, func(a, b string) int { return cmp.Or(depthOf(a)-depthOf(b), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return !s.isOwn(folder) })
}

// few keeps the first of the folders, and those on the way to the user's.
func (s *scan) few(folders []string) (kept []string) {
	for i, folder := range folders {
		if i < maxFolders || holds(folder, s.start) {
			kept = append(kept, folder)
		}
	}
	return kept
}

// projects keeps the folders that are installed on their own: the outermost, those with one of the lockfiles,
// and those on the user's way to the top. It leaves out what a project names as its members, in patterns for isMember.
func (s *scan) projects(folders []string, membersOf func(folder string) []string, lockfiles ...string) (kept []string) {
	var members []string
	for _, folder := range folders {
		standsAlone := holds(folder, s.start) || len(kept) < maxFolders && (!isInAny(kept, folder) || s.has(folder, lockfiles...))
		if standsAlone && !isMember(members, folder) {
			kept = append(kept, folder)
			members = append(members, membersOf(folder)...)
		}
	}
	return kept
}

func noMembers(string) []string { return nil }

func allBelow(folder string) []string { return []string{path.Join(folder, "**")} }

// workspace is how uv and Cargo list members.
type workspace struct{ Members, Exclude []string }

func (w workspace) patterns(folder string) (patterns []string) {
	for _, glob := range w.Members {
		patterns = append(patterns, path.Join(folder, glob))
	}
	for _, glob := range w.Exclude {
		patterns = append(patterns, "!"+path.Join(folder, glob))
	}
	return patterns
}

// isMember goes by the last pattern that matches. One that excludes begins with "!".
func isMember(patterns []string, folder string) (member bool) {
	for _, glob := range patterns {
		glob, excludes := strings.CutPrefix(glob, "!")
		matches, _ := path.Match(glob, folder)
		if outer, isDeep := strings.CutSuffix(strings.TrimSuffix(glob, "/*"), "**"); matches || isDeep && holds(path.Clean(outer), folder) {
			member = !excludes
		}
	}
	return member
}

func (s *scan) has(folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.files[path.Join(folder, name)] })
}

func (s *scan) exists(file string) bool {
	_, err := s.root.Lstat(file)
	return err == nil
}

// text is empty for a file that is missing. Of a large file, it is the beginning.
func (s *scan) text(file string) string {
	text, isRead := s.texts[file]
	if !isRead && s.files[file] {
		var err error
		if text, err = readText(s.root, s.target(file), maxFile); err != nil && !errors.Is(err, os.ErrNotExist) {
			s.cannotRead(file, err)
		}
		text = strings.ReplaceAll(text, "\r", "\n")
		s.texts[file] = text
	}
	return text
}

// target follows links as long as they lead to files that git lists. An ignored one may hold a secret.
func (s *scan) target(file string) string {
	const maxLinks = 8
	for range maxLinks {
		link, err := s.root.Readlink(file)
		next := path.Join(path.Dir(file), link)
		if err != nil || path.IsAbs(link) || !strings.Contains(s.listed, "\x00"+next+"\x00") {
			break
		}
		file = next
	}
	return file
}

func (s *scan) cannotRead(file string, err error) {
	s.unread = append(s.unread, fmt.Sprintf("cannot read all of %s, so a version in it may be missed: %.200v", file, err))
}

// decode parses a file, and keeps for the user the reason why it cannot.
func decode[T any](s *scan, file string, unmarshal func([]byte, any) error) (into T) {
	text := s.text(file)
	if strings.TrimSpace(text) == "" {
		return into
	}
	if err := unmarshal([]byte(text), &into); err != nil {
		s.cannotRead(file, err)
	}
	return into
}

// readText follows no link, because a repository could aim one at a device that never ends.
// Of a file that is larger than limit, it returns the beginning and an error.
func readText(root *os.Root, file string, limit int64) (string, error) {
	info, err := root.Lstat(file)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a plain file")
	}
	opened, err := root.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	content, err := io.ReadAll(io.LimitReader(opened, limit))
	if err != nil {
		return "", err
	}
	text, err := usertext.Decode(content)
	if info.Size() > limit {
		err = fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return text, err
}

// head is the beginning of a lockfile, where its format is named.
func (s *scan) head(file string) string {
	const size = 1 << 10
	if !s.files[file] {
		return ""
	}
	text, _ := readText(s.root, s.target(file), size)
	return text
}

// submatch returns the first group of the first match, or nothing.
func submatch(form *regexp.Regexp, text string) string {
	if match := form.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
