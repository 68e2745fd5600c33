// Package filter finds the files of commits that should have gone through a clean filter, such as git-crypt's.
// It reads attributes, and runs no filter.
package filter

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// File is content that a commit puts at a path.
type File struct {
	Commit, Path, Blob string
	// Driver names the path's filter, once that is known.
	Driver string
}

// Written lists the regular files that commits add or change, in the order of commits.
// For a merge, that is those which differ from every parent's.
func Written(ctx context.Context, repo git.Runner, commits []string) ([]File, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	diffs, err := worktree.Diffs(ctx, repo, strings.Join(commits, "\n")+"\n", "diff-tree", "--stdin", "--root", "-r", "-c")
	var files []File
	for _, diff := range diffs {
		if isRegular(diff.To.Mode) {
			files = append(files, File{Commit: diff.Commit, Path: diff.To.Path, Blob: diff.To.ID})
		}
	}
	return files, err
}

// isRegular leaves out links and submodules, which git never filters.
func isRegular(mode string) bool { return strings.HasPrefix(mode, "100") }

// Worktree stands for the attributes of the files that are checked out, in place of a commit's.
const Worktree = ""

// Attributes answers which filter a path has.
type Attributes struct {
	// Git supplies the commits, and the attributes that no commit holds.
	Git git.Runner
	// Drivers names the filters that are configured. Git ignores an attribute that names another.
	Drivers []string
}

// At returns the filter of each path that has one, by the attributes of a commit or of the Worktree.
func (a Attributes) At(ctx context.Context, commit string, paths []string) (map[string]string, error) {
	drivers := map[string]string{}
	if len(paths) == 0 {
		return drivers, nil
	}
	repo, args := a.Git, []string{"check-attr", "-z", "--stdin", "filter"}
	if commit != Worktree {
		// Before 2.40, git reads a commit's attributes only from an index.
		dir, err := os.MkdirTemp("", "forge-attributes-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		repo = worktree.Configured(repo, "core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
		repo = repo.With("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
		if err := repo.Run(ctx, "read-tree", "--no-recurse-submodules", commit); err != nil {
			return nil, err
		}
		args = slices.Insert(args, 1, "--cached")
	}
	listed, err := repo.Feed(ctx, strings.Join(paths, "\x00")+"\x00", args...)
	for fields := strings.Split(listed, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if slices.Contains(a.Drivers, fields[2]) {
			drivers[fields[0]] = fields[2]
		}
	}
	return drivers, err
}

// Skipped returns those of files that skipped a filter, given that they were committed where none runs.
// Their commits must come parents first.
//
// A path has a filter if it has one in any of others, in what the commits build on, or at any point among them.
// So taking the attribute away changes nothing. Content that the commits found behind the same filter is left out.
func (a Attributes) Skipped(ctx context.Context, files []File, commits []string, others ...string) ([]File, error) {
	if len(files) == 0 {
		return nil, nil
	}
	starts, states, err := a.bases(ctx, commits)
	if err != nil {
		return nil, err
	}
	// What the commits build on comes first, so that they cannot put a milder filter in its place.
	states = append(states, others...)
	for _, file := range files {
		if path.Base(file.Path) == ".gitattributes" {
			states = append(states, file.Commit)
		}
	}
	drivers, err := a.atAny(ctx, append(states, commits[len(commits)-1]), Paths(files))
	if err != nil {
		return nil, err
	}
	var skipped []File
	found := map[string]map[content]bool{}
	for _, file := range files {
		file.Driver = drivers[file.Path]
		if file.Driver == "" {
			continue
		}
		start := starts[file.Commit]
		if start != "" && found[start] == nil {
			if found[start], err = a.filtered(ctx, start); err != nil {
				return nil, err
			}
		}
		if !found[start][content{file.Blob, file.Driver}] {
			skipped = append(skipped, file)
		}
	}
	return skipped, nil
}

// bases returns the parents that are not among commits, and for each commit the one that its first parents lead to.
func (a Attributes) bases(ctx context.Context, commits []string) (map[string]string, []string, error) {
	listed, err := a.Git.Feed(ctx, strings.Join(commits, "\n")+"\n", "rev-list", "--no-walk=unsorted", "--parents", "--stdin")
	starts := map[string]string{}
	var outside []string
	for _, line := range git.Lines(listed) {
		ids := strings.Fields(line)
		starts[ids[0]] = ""
		for i, parent := range ids[1:] {
			start, isInside := starts[parent]
			if !isInside {
				start = parent
				outside = append(outside, parent)
			}
			if i == 0 {
				starts[ids[0]] = start
			}
		}
	}
	return starts, outside, err
}

// atAny gives each path the filter that it has in the first of commits that gives it one.
func (a Attributes) atAny(ctx context.Context, commits, paths []string) (map[string]string, error) {
	drivers, seen := map[string]string{}, map[string]bool{}
	for _, commit := range commits {
		if seen[commit] {
			continue
		}
		seen[commit] = true
		found, err := a.At(ctx, commit, paths)
		if err != nil {
			return nil, err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return found[path] != "" })
		maps.Copy(drivers, found)
	}
	return drivers, nil
}

// content is a blob behind a filter.
type content struct{ blob, driver string }

// filtered returns all that a commit holds behind a filter.
func (a Attributes) filtered(ctx context.Context, commit string) (map[content]bool, error) {
	blobs, err := Blobs(ctx, a.Git, commit)
	if err != nil {
		return nil, err
	}
	drivers, err := a.At(ctx, commit, slices.Collect(maps.Keys(blobs)))
	all := map[content]bool{}
	for path, driver := range drivers {
		all[content{blobs[path], driver}] = true
	}
	return all, err
}

// Blobs returns the id of each of a commit's regular files, by its path.
func Blobs(ctx context.Context, repo git.Runner, commit string) (map[string]string, error) {
	entries, err := worktree.ListTree(ctx, repo, "-r", commit)
	blobs := map[string]string{}
	for _, entry := range entries {
		if isRegular(entry.Mode) {
			blobs[entry.Path] = entry.ID
		}
	}
	return blobs, err
}

// Paths returns the paths of files, sorted and each once.
func Paths(files []File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Settings is a pattern for the keys of git's configuration that Drivers reads.
const Settings = `filter\..+\.(clean|process)`

// Drivers has the commands of the clean filters that are configured, by name.
type Drivers map[string]Driver

// Driver is what git runs for a filter. Process, if it is set, takes the place of Clean.
type Driver struct{ Clean, Process string }

// Set takes a key that matches Settings. As in git, a later value replaces an earlier one, and an empty one turns it off.
func (d Drivers) Set(key, command string) {
	key = strings.TrimPrefix(key, "filter.")
	name := key[:strings.LastIndexByte(key, '.')]
	driver := d[name]
	if strings.HasSuffix(key, ".clean") {
		driver.Clean = command
	} else {
		driver.Process = command
	}
	d[name] = driver
	if driver == (Driver{}) {
		delete(d, name)
	}
}

// Names returns the filters' names, sorted.
func (d Drivers) Names() []string { return slices.Sorted(maps.Keys(d)) }

// IsLFS reports whether the filter is git-lfs, under whatever name.
func (d Driver) IsLFS() bool {
	commands := d.Clean + " " + d.Process
	return strings.Contains(commands, "git-lfs") || strings.Contains(commands, "git lfs")
}
