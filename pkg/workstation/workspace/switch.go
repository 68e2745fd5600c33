package workspace

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
)

// WouldOverwrite lists the ignored paths of the worktree that are in the way of a branch's files. Git overwrites those without a word.
func (r *Repository) WouldOverwrite(ctx context.Context, branch string) ([]string, error) {
	index, err := r.Git.Output(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	files, err := r.Git.Output(ctx, "ls-tree", "-r", "-z", "--name-only", gitwire.BranchPrefix+branch)
	if err != nil {
		return nil, err
	}
	skip := map[string]bool{"": true, ".": true}
	for name := range strings.SplitSeq(index, "\x00") {
		skip[name] = true
	}
	// A file that is only untracked makes git refuse, and goes in a stash.
	untracked, err := r.Git.Output(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(untracked, "\x00") {
		skip[name] = true
	}
	var found []string
	for file := range strings.SplitSeq(files, "\x00") {
		// A file also gives way to a folder of its name.
		for name := file; !skip[name]; name = path.Dir(name) {
			skip[name] = true
			if info, err := os.Lstat(filepath.Join(r.Root, name)); err == nil && (name == file || !info.IsDir()) {
				found = append(found, name)
			}
		}
	}
	return found, nil
}

// BlocksSwitch lists the worktree's uncommitted changes for which git may refuse to switch to a branch.
func (r *Repository) BlocksSwitch(ctx context.Context, branch string) (blocking []string, err error) {
	s, err := newSnapshot()
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }()
	source, err := borrow(r.Git, filepath.Join(r.CommonDir, "objects"), s.temp)
	if err != nil {
		return nil, err
	}
	status, err := worktree.ReadStatus(ctx, source.git)
	if err != nil || len(status.Changes) == 0 {
		return nil, err
	}
	changes, edited, err := source.withoutLFSContent(ctx, status.Changes)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		edited = append(edited, strings.TrimSuffix(change.Path, "/"))
	}
	diffs, err := worktree.Diffs(ctx, source.git, "", "diff-tree", "-r", cmp.Or(status.Head, worktree.EmptyTree), gitwire.BranchPrefix+branch, "--")
	files, folders := map[string]bool{}, map[string]bool{}
	for _, diff := range diffs {
		files[diff.To.Path] = true
		for name := path.Dir(diff.To.Path); name != "."; name = path.Dir(name) {
			folders[name] = true
		}
	}
	for _, file := range edited {
		blocks := folders[file]
		for name := file; name != "." && !blocks; name = path.Dir(name) {
			blocks = files[name]
		}
		if blocks {
			blocking = append(blocking, file)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(blocking))), err
}
