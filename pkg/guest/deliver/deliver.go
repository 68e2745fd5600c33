// Package deliver puts what an unattended agent has left in its checkout on a branch in the forge. It runs inside the sandbox,
// so the supervisor believes only what it then finds there.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
)

const pushAttempts = 3

// Enter goes to the PR's branch, if there is one. Uncommitted work that is not known to belong there goes on a branch of its own.
// On the stash, an agent would pop it by mistake.
func Enter(ctx context.Context, repo git.Runner, d guestapi.Delivery) error {
	if !d.HasPR {
		return nil
	}
	command, err := unfinished(ctx, repo)
	if err != nil || (command != "" && !d.SetAside) {
		return err // The agent was interrupted, and goes on from there.
	}
	current, err := repo.Output(ctx, "branch", "--show-current")
	if err == nil && (d.SetAside || current != d.Branch) {
		err = setAside(ctx, repo, command)
	}
	if err == nil {
		err = repo.Run(ctx, "fetch", "--quiet", "origin")
	}
	if err == nil {
		err = repo.Run(ctx, "switch", "--quiet", "--", d.Branch)
	}
	if err != nil || reaches(ctx, repo, "HEAD", remote(d.Branch)) || isWaiting(ctx, repo, d.Branch) {
		return err
	}
	// The user may have updated the branch in its page. A later push must not drop that.
	if err = repo.Run(ctx, "merge", "--quiet", "--no-edit", "--autostash", remote(d.Branch)); err != nil {
		_ = repo.Run(ctx, "merge", "--abort")
	}
	return err
}

// setAside also ends an unfinished command, in the middle of which git would not switch.
func setAside(ctx context.Context, repo git.Runner, command string) error {
	if command != "" {
		if err := errors.Join(stageAll(ctx, repo), repo.Run(ctx, command, "--quit")); err != nil {
			return err
		}
	}
	loose, err := repo.Output(ctx, "status", "--porcelain", "--ignore-submodules=all")
	if (loose == "" && command == "") || err != nil {
		return err
	}
	if err := repo.Run(ctx, "switch", "--quiet", "--create", fmt.Sprintf("set-aside-%d", time.Now().UnixMilli())); err != nil {
		return err
	}
	return commitAll(ctx, repo, "Uncommitted work, set aside")
}

// stageAll leaves out repositories inside the checkout, which git would enter as commits that nobody else has.
// It also leaves out the files of --copy, whether or not git still ignores them.
func stageAll(ctx context.Context, repo git.Runner) error {
	if err := repo.Run(ctx, "add", "--all"); err != nil {
		return err
	}
	staged, err := worktree.Diffs(ctx, repo, "", "diff", "--cached")
	var left []string
	copied := unpack.Copied(repo.Dir)
	for _, diff := range staged {
		if diff.To.Mode == worktree.Gitlink || (diff.From.Mode == worktree.Absent && copied.Cover(diff.To.Path)) {
			left = append(left, diff.To.Path)
		}
	}
	if err == nil && len(left) > 0 {
		_, err = repo.With("GIT_LITERAL_PATHSPECS=1").Feed(ctx, strings.Join(left, "\x00"),
			"reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return err
}

func commitAll(ctx context.Context, repo git.Runner, subject string) error {
	err := stageAll(ctx, repo)
	if err != nil {
		return err
	}
	if err = repo.Run(ctx, "diff", "--cached", "--quiet"); git.Exited(err, 1) {
		_, err = repo.Feed(ctx, subject, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--cleanup=whitespace", "--file=-")
	}
	return err
}

// checkResolved refuses a conflict that still has its markers. One that is only not staged is fine.
func checkResolved(ctx context.Context, repo git.Runner) error {
	unmerged, err := repo.Output(ctx, "diff", "--name-only", "--diff-filter=U", "-z")
	for path := range strings.SplitSeq(unmerged, "\x00") {
		content, _ := os.ReadFile(filepath.Join(repo.Dir, path)) // #nosec G304 -- in the sandbox
		if strings.Contains("\n"+string(content), "\n<<<<<<< ") {
			return fmt.Errorf("it left a conflict in %q", path)
		}
	}
	return err
}

// Commit concludes a merge or a rebase that is under way, and commits what is uncommitted.
func Commit(ctx context.Context, repo git.Runner, d guestapi.Delivery) error {
	if err := conclude(ctx, repo); err != nil {
		return err
	}
	return commitAll(ctx, repo, d.Subject)
}

// Finish is Commit, and then pushes what the forge lacks.
func Finish(ctx context.Context, repo git.Runner, d guestapi.Delivery) error {
	err := Commit(ctx, repo, d)
	if err != nil || reaches(ctx, repo, d.Start, "HEAD") {
		return err
	}
	current, err := repo.Output(ctx, "branch", "--show-current")
	if err != nil {
		return err
	}
	target := d.Branch
	if !d.HasPR && current != "" && current != d.Base && repo.Run(ctx, "show-ref", "--verify", "--quiet", remote(current)) == nil {
		target = current
	}
	if reaches(ctx, repo, remote(target), "HEAD") {
		return nil
	}
	if err := takeWaiting(ctx, repo, target); err != nil {
		return err
	}
	args := []string{"push", "--quiet", "--no-verify", "--no-follow-tags", "origin", "HEAD:refs/heads/" + target}
	if target == current {
		args = append(args, "--force-with-lease") // The agent may have amended what it pushed.
	}
	// A supervisor that restarts cuts a push off.
	for attempt := 1; ; attempt++ {
		if err = repo.Run(ctx, args...); err == nil || attempt == pushAttempts {
			return err
		}
		time.Sleep(time.Second)
	}
}

func remote(branch string) string { return "refs/remotes/origin/" + branch }

func reaches(ctx context.Context, repo git.Runner, tip, commit string) bool {
	return repo.Run(ctx, "merge-base", "--is-ancestor", commit, tip) == nil
}

// unfinished names the git command that the checkout is in the middle of, or is empty.
func unfinished(ctx context.Context, repo git.Runner) (string, error) {
	gitDir, err := repo.Output(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	return worktree.Unfinished(gitDir), nil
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
