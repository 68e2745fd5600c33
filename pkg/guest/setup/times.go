package setup

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// postdate makes the checkout's files newer than a result that was made after them, perhaps from another commit.
// Otherwise cargo, make and their like would take what it has built for up to date.
func postdate(ctx context.Context, checkout string, made time.Time) error {
	// This folder is as old as the checkout.
	if info, err := os.Stat(filepath.Join(checkout, ".git/objects/info")); err == nil && info.ModTime().After(made) {
		return nil
	}
	repo, now := git.Runner{Dir: checkout}, time.Now()
	touch := func(name string) error { return setTime(filepath.Join(checkout, name), now) }
	if err := worktree.Records(ctx, repo, touch, "ls-files", "-z", "--recurse-submodules"); err != nil {
		return err
	}
	return worktree.Records(ctx, repo, touch, "ls-files", "-z", "--others", "--exclude-standard")
}

// backdate makes inputs older than what was installed from them. Otherwise make and its like would install again.
func backdate(ctx context.Context, checkout string, inputs []string) error {
	past := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range inputs {
		if err := setTime(filepath.Join(checkout, name), past); err != nil {
			return err
		}
	}
	// Git's plumbing takes a file with another time for a changed one. An index that an agent has left locked can wait.
	_ = git.Runner{Dir: checkout}.Run(ctx, "update-index", "-q", "--unmerged", "--refresh")
	return nil
}

// setTime passes over all but regular files.
func setTime(file string, to time.Time) error {
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
		return os.Chtimes(file, to, to)
	}
	return nil
}
