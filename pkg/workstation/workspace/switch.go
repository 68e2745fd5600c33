package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
)

// WouldOverwrite lists the ignored paths of the worktree that are in the way of a branch's files. Git overwrites those without a word.
func (r *Repository) WouldOverwrite(ctx context.Context, branch string) ([]string, error) {
	return worktree.IgnoredInTheWay(ctx, r.Git, gitwire.BranchPrefix+branch)
}

// BlocksSwitch lists the worktree's uncommitted changes for which git may refuse to switch to a branch.
func (r *Repository) BlocksSwitch(ctx context.Context, branch string) ([]string, error) {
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
	changes, _, err := source.findLFSEdits(ctx, status.Changes)
	if err != nil {
		return nil, err
	}
	var edited []string
	for _, change := range changes {
		edited = append(edited, strings.TrimSuffix(change.Path, "/"))
	}
	diffs, err := worktree.Diffs(ctx, source.git, "", "diff-tree", "-r", cmp.Or(status.Head, worktree.EmptyTree), gitwire.BranchPrefix+branch, "--")
	var changed []string
	for _, diff := range diffs {
		changed = append(changed, diff.To.Path)
	}
	return slices.Compact(slices.Sorted(slices.Values(worktree.Clashing(edited, changed)))), err
}
