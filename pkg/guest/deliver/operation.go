package deliver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"forge/pkg/git"
)

// unfinished names the git command that the checkout is in the middle of, or is empty.
func unfinished(ctx context.Context, repo git.Runner) (string, error) {
	gitDir, err := repo.Output(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	for _, sign := range []struct{ file, command string }{
		{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"},
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if _, err := os.Lstat(filepath.Join(gitDir, sign.file)); err == nil {
			return sign.command, nil
		}
	}
	return "", nil
}

// conclude carries an unfinished command to its end, if the agent has resolved its conflicts.
// In the middle of a rebase, HEAD lacks the commits that are still to come, and must not be pushed.
func conclude(ctx context.Context, repo git.Runner) error {
	if err := checkResolved(ctx, repo); err != nil {
		return err
	}
	command, err := unfinished(ctx, repo)
	if command == "" {
		return err
	}
	if err := stageAll(ctx, repo); err != nil {
		return err
	}
	failure := repo.With("GIT_EDITOR=true").Run(ctx, "-c", "commit.gpgSign=false", command, "--continue")
	if err := checkResolved(ctx, repo); err != nil {
		return fmt.Errorf("its `git %s` is unfinished: %w", command, err)
	}
	if still, _ := unfinished(ctx, repo); still != "" {
		return fmt.Errorf("its `git %s` is unfinished", command)
	}
	return failure
}
