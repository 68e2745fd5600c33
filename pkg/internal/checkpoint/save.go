// Package checkpoint puts all of a workspace's unpushed work into one commit, and pushes it.
// It runs inside the sandbox, and changes no ref, index or file of the workspace.
package checkpoint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/guestapi"
)

// tip is a commit that holds work, and what to call it.
type tip struct {
	commit string
	label  string
}

// Save pushes a checkpoint to url, unless the forge has everything already.
func Save(ctx context.Context, request guestapi.SaveRequest, url string) (guestapi.Saved, error) {
	repo := git.Runner{Dir: request.Dir, Env: []string{
		// Without its own .git, the checkout must not be taken for part of a repository above it.
		"GIT_DIR=.git",
		"GIT_AUTHOR_NAME=forge", "GIT_AUTHOR_EMAIL=forge@forge.invalid",
		"GIT_COMMITTER_NAME=forge", "GIT_COMMITTER_EMAIL=forge@forge.invalid",
	}}
	found, err := gather(ctx, repo)
	if err != nil {
		return guestapi.Saved{}, err
	}
	unpushed, err := missing(ctx, repo, found.committed, request.InForge)
	if err != nil {
		return guestapi.Saved{}, err
	}
	saved := guestapi.Saved{Commits: len(unpushed), Stashes: len(found.stashes), Loose: found.anyLoose}
	if saved == (guestapi.Saved{}) {
		return saved, nil
	}
	branches := slices.DeleteFunc(found.committed, func(t tip) bool { return !unpushed[t.commit] || t.commit == found.head })
	if saved.Commit, err = commit(ctx, repo, found.main, slices.Concat(branches, found.stashes, found.aside)); err != nil {
		return guestapi.Saved{}, err
	}
	return saved, repo.Run(ctx, "push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", url, saved.Commit+":"+request.Ref)
}

// work is everything in a repository that could be lost.
type work struct {
	// head is the checkout's HEAD, and main is that with the loose files on top.
	head, main string
	committed  []tip
	stashes    []tip
	// aside holds staged content, and the loose files of other worktrees.
	aside    []tip
	anyLoose bool
}

func gather(ctx context.Context, repo git.Runner) (work, error) {
	var found work
	refs, err := repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash")
	if err != nil {
		return found, err
	}
	for _, line := range git.Lines(refs) {
		id, ref, _ := strings.Cut(line, " ")
		if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
			found.committed = append(found.committed, tip{id, branch})
			continue
		}
		stashes, err := repo.Output(ctx, "rev-list", "--walk-reflogs", ref)
		if err != nil {
			return found, err
		}
		for i, id := range git.Lines(stashes) {
			found.stashes = append(found.stashes, tip{id, fmt.Sprintf("stash-%d", i)})
		}
	}
	err = found.addWorktrees(ctx, repo)
	return found, err
}

func (w *work) addWorktrees(ctx context.Context, repo git.Runner) error {
	trees, err := listWorktrees(ctx, repo)
	if err != nil {
		return err
	}
	for i, tree := range trees {
		loose, staged, err := tree.snapshot(ctx)
		if err != nil {
			return err
		}
		label := fmt.Sprintf("worktree-%d", i)
		if tree.head != "" && tree.detached {
			w.committed = append(w.committed, tip{tree.head, label})
		}
		if staged != "" {
			w.aside = append(w.aside, tip{staged, fmt.Sprintf("staged-%d", i)})
		}
		w.anyLoose = w.anyLoose || loose != tree.head || staged != ""
		if i == 0 {
			w.head, w.main = tree.head, loose
		} else if loose != tree.head {
			w.aside = append(w.aside, tip{loose, label + "-loose"})
		}
	}
	return nil
}

// missing returns the commits that tips reach and inForge does not.
func missing(ctx context.Context, repo git.Runner, tips []tip, inForge []string) (map[string]bool, error) {
	var revisions strings.Builder
	for _, t := range tips {
		revisions.WriteString(t.commit + "\n")
	}
	for _, id := range inForge {
		revisions.WriteString("^" + id + "\n")
	}
	listed, err := repo.Feed(ctx, revisions.String(), "rev-list", "--ignore-missing", "--stdin")
	commits := map[string]bool{}
	for _, id := range git.Lines(listed) {
		commits[id] = true
	}
	return commits, err
}

// commit makes one commit that reaches all the work, because the forge spends a process on each pushed ref.
func commit(ctx context.Context, repo git.Runner, main string, others []tip) (string, error) {
	message := guestapi.CheckpointSubject + "\n\n"
	args := []string{"commit-tree", "--no-gpg-sign", main + "^{tree}", "-p", main}
	for _, other := range others {
		message += other.commit + " " + other.label + "\n"
		args = append(args, "-p", other.commit)
	}
	return repo.Feed(ctx, message, args...)
}
