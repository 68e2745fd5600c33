package workspace

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

// maxUncommitted keeps the list within one message to the supervisor.
const maxUncommitted = 256 << 10

// Uncommitted lists the changes that go into the sandbox. Of several thousand, it lists those nearest the top.
func (s *Snapshot) Uncommitted(ctx context.Context) (model.Uncommitted, error) {
	if s.Extras == nil || s.Extras.Loose == "" {
		return nil, nil
	}
	diffs, err := worktree.Diffs(ctx, s.source.git, "", "diff-tree", "-r", s.Extras.Commit, s.Extras.Loose, "--")
	slices.SortStableFunc(diffs, func(a, b worktree.Diff) int { return strings.Count(a.To.Path, "/") - strings.Count(b.To.Path, "/") })
	files, size := model.Uncommitted{}, 0
	for _, diff := range diffs {
		if size += len(diff.To.Path) + len(diff.To.ID); size > maxUncommitted {
			break
		}
		files[diff.To.Path] = diff.To.ID
	}
	return files, err
}
