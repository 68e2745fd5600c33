package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

// waitingKey is the setting that holds a commit of the user's which the branch has yet to take.
func waitingKey(branch string) string { return "branch." + branch + ".forgeIncoming" }

// Take moves a branch onto the commits that the user has put on it in the forge. If the agent's own work is in the way,
// it changes nothing, and returns the command with which the agent can join the two.
func Take(ctx context.Context, repo git.Runner, in model.Incoming) (command string, err error) {
	if err := repo.Run(ctx, "fetch", "--quiet", "--no-tags", "--recurse-submodules=no", "origin",
		"+refs/heads/"+in.Branch+":"+remote(in.Branch)); err != nil {
		return "", err
	}
	local := "refs/heads/" + in.Branch
	exists := repo.Run(ctx, "show-ref", "--verify", "--quiet", local) == nil
	if !exists {
		// The agent may have pushed its checkout under another name.
		if !slices.ContainsFunc(in.Earlier, func(old string) bool { return reaches(ctx, repo, "HEAD", old) }) {
			return "", repo.Run(ctx, "branch", "--", in.Branch, remote(in.Branch))
		}
		local = "HEAD"
	}
	if reaches(ctx, repo, local, in.Tip) || !reaches(ctx, repo, remote(in.Branch), in.Tip) {
		return "", nil
	}
	join := []string{"merge", "--no-edit", "origin/" + in.Branch}
	behind := reaches(ctx, repo, in.Tip, local)
	for _, old := range slices.Backward(in.Earlier) {
		behind = behind || reaches(ctx, repo, old, local)
		// The user has rewritten what the branch stands on, and a merge would bring the old commits back.
		if reaches(ctx, repo, local, old) && !reaches(ctx, repo, in.Tip, old) {
			join = []string{"rebase", "--onto", "origin/" + in.Branch, old}
		}
	}
	if exists && follow(ctx, repo, in.Branch, behind, join) {
		return "", nil
	}
	return "git " + strings.Join(join, " "), repo.Run(ctx, "config", waitingKey(in.Branch), in.Tip)
}

// follow reports whether the branch has moved. Git itself refuses to touch a file that has uncommitted changes.
func follow(ctx context.Context, repo git.Runner, branch string, behind bool, join []string) bool {
	if command, err := unfinished(ctx, repo); command != "" || err != nil {
		return false
	}
	if current, _ := repo.Output(ctx, "branch", "--show-current"); current != branch {
		return behind && repo.Run(ctx, "branch", "--force", "--no-track", "--", branch, remote(branch)) == nil
	}
	if ignored, err := worktree.IgnoredInTheWay(ctx, repo, remote(branch)); len(ignored) > 0 || err != nil {
		return false
	}
	if behind {
		return repo.Run(ctx, "checkout", "--quiet", "--no-track", "-B", branch, remote(branch), "--") == nil
	}
	// Only with a clean checkout is an abort sure to put everything back.
	if changed, err := repo.Output(ctx, "status", "--porcelain", "--untracked-files=no"); changed != "" || err != nil {
		return false
	}
	if repo.Run(ctx, append([]string{"-c", "commit.gpgSign=false"}, join...)...) != nil {
		_ = repo.Run(ctx, join[0], "--abort")
		return false
	}
	return true
}

// CheckPush refuses to push commit to a branch, which is at tip in the forge, if that would drop commits that the branch never took.
func CheckPush(ctx context.Context, repo git.Runner, branch, tip, commit string) error {
	waiting, _ := repo.Output(ctx, "config", waitingKey(branch))
	if waiting != tip || reaches(ctx, repo, commit, tip) {
		return nil
	}
	// An agent that has taken them may go on to rebase them.
	earlier, _ := repo.Output(ctx, "rev-list", "--walk-reflogs", "--max-count=200", "refs/heads/"+branch, "--")
	if slices.ContainsFunc(git.Lines(earlier), func(was string) bool { return reaches(ctx, repo, was, tip) }) {
		return nil
	}
	return fmt.Errorf("this push would drop commits that the user has added to %s. Get them first, with `git merge origin/%[1]s`", branch)
}

// takeWaiting is for an agent that has ended its turn without the commits that came in meanwhile.
func takeWaiting(ctx context.Context, repo git.Runner, branch string) error {
	tip, _ := repo.Output(ctx, "rev-parse", "--verify", "--quiet", remote(branch))
	if tip == "" || CheckPush(ctx, repo, branch, tip, "HEAD") == nil ||
		follow(ctx, repo, branch, false, []string{"merge", "--no-edit", remote(branch)}) {
		return nil
	}
	return fmt.Errorf("it conflicts with the commits that were added to %s meanwhile", branch)
}

// isWaiting reports whether the agent has been asked to join its branch with the forge's.
func isWaiting(ctx context.Context, repo git.Runner, branch string) bool {
	waiting, _ := repo.Output(ctx, "config", waitingKey(branch))
	return waiting != "" && reaches(ctx, repo, waiting, remote(branch))
}
