package checkout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
)

// adviseSwitch names the command that goes to a new branch. Git would refuse a plain switch for an uncommitted change that is in the way.
func (r Run) adviseSwitch(ctx context.Context, branch string) {
	const made = "the work is on a new branch. Nothing else has changed, and "
	command := "git switch " + branch
	if r.changesLFSConfig(ctx, branch) {
		command = "GIT_LFS_SKIP_SMUDGE=1 " + command
		defer r.Console.Notice("its .lfsconfig differs from yours, and can name any server. Read it before you run `git lfs pull` there")
	}
	blocking, err := r.Repo.BlocksSwitch(ctx, branch)
	if err != nil || len(blocking) == 0 {
		r.Console.Notice(made + "`" + command + "` goes there")
		return
	}
	r.Console.Notice(made + "`git stash --include-untracked && " + command + "` goes there\n" +
		"The stash is for your uncommitted changes to " + nameSome(blocking) + ", which that branch changes too. " +
		"Back on this branch, `git stash pop` returns them.")
}

// changesLFSConfig reports whether git-lfs would follow other settings during a switch, and so contact a host of the agent's choice.
func (r Run) changesLFSConfig(ctx context.Context, branch string) bool {
	config := func(commit string) string {
		// Some file systems ignore the case of a name.
		entries, _ := worktree.ListTree(ctx, r.Repo.Git, commit)
		return fmt.Sprint(slices.DeleteFunc(entries, func(entry worktree.Entry) bool { return !strings.EqualFold(entry.Path, ".lfsconfig") }))
	}
	return config(gitwire.BranchPrefix+branch) != config("HEAD")
}

func (r Run) warnOfOverwrites(ctx context.Context, branch string) {
	paths, err := r.Repo.WouldOverwrite(ctx, branch)
	if err != nil {
		r.Console.Notice("cannot tell whether " + branch + " would overwrite an ignored file of yours: " + err.Error())
	}
	if len(paths) > 0 {
		r.Console.Notice("warning: " + branch + " adds what you have here as ignored files: " + nameSome(paths) +
			"\nMove yours away first: git overwrites an ignored file without asking.")
	}
}

func nameSome(paths []string) string {
	const maxNamed = 20
	// Those nearest the top come first, so that a large folder cannot hide an .env.
	slices.SortStableFunc(paths, func(x, y string) int { return strings.Count(x, "/") - strings.Count(y, "/") })
	named := strings.Trim(fmt.Sprintf("%q", paths[:min(len(paths), maxNamed)]), "[]")
	if len(paths) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(paths)-maxNamed)
	}
	return named
}
