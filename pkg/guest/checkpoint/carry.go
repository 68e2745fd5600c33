package checkpoint

import (
	"context"
	"os"
	"path/filepath"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// carryOver adds the new checkout's uncommitted changes to the layout. They are the user's own, for which
// no checkpoint is made. A path that the agent's commits have changed keeps the agent's version.
func (l *layout) carryOver(ctx context.Context, repo git.Runner) error {
	status, err := worktree.ReadStatus(ctx, repo)
	if err != nil || len(status.Changes) == 0 || l.head == "" {
		return err
	}
	committed := map[string]bool{}
	if err := worktree.Records(ctx, repo, func(path string) error {
		committed[path] = true
		return nil
	}, "diff-tree", "-r", "-z", "--name-only", "--no-renames", status.Head, l.head, "--"); err != nil {
		return err
	}
	var staged []worktree.Entry
	var loose []string
	for _, change := range status.Changes {
		if change.Staged && !committed[change.Path] {
			staged = append(staged, change.Entry)
		}
		if change.Loose && !committed[change.Path] && change.Mode != worktree.Gitlink {
			loose = append(loose, change.Path)
		}
	}
	path := filepath.Join(repo.Dir, ".git", "forge-index")
	defer func() { _ = os.Remove(path) }()
	index, err := worktree.NewIndex(ctx, repo, path, l.head)
	if err != nil {
		return err
	}
	if err := index.Set(ctx, staged); err != nil {
		return err
	}
	if l.staged, err = index.Tree(ctx); err != nil {
		return err
	}
	if _, err := index.Add(ctx, loose); err != nil {
		return err
	}
	l.loose, err = index.Tree(ctx)
	return err
}
