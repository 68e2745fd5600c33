package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

// layout is how a repository stood at a checkpoint.
type layout struct {
	head, branch string
	// staged and loose each name a tree, or a commit that has it.
	staged, loose     string
	branches, stashes []Part
	// git is the commit that holds a gitState, or empty.
	git string
}

// readLayout reads a checkpoint that repo has fetched. With no checkpoint, saved gives HEAD.
func readLayout(ctx context.Context, repo git.Runner, saved model.Saved) (state layout, err error) {
	state = layout{head: saved.Head, branch: saved.Branch, loose: saved.Commit}
	var message string
	if saved.Commit != "" {
		if message, err = readMessage(ctx, repo, saved.Commit); err != nil {
			return state, err
		}
	}
	var branches []Part
	for _, part := range decode(message) {
		switch {
		case part.Kind == kindHead:
			state.head, state.branch = part.Commit, part.Label
		case part.Kind == kindIndex:
			state.staged = part.Commit
		case part.Kind == kindGit:
			state.git = part.Commit
		case part.Kind == Stash:
			state.stashes = append(state.stashes, part)
		// The forge may no longer offer a commit that it had when the checkpoint was made.
		case part.Kind == Branch, part.Kind == kindName && has(ctx, repo, part.Commit):
			branches = append(branches, part)
		}
	}
	// The operation comes back too, and applies its own stash when it ends.
	if state.git != "" {
		state.stashes = slices.DeleteFunc(state.stashes, func(stash Part) bool { return stash.Label == autostashLabel })
	}
	// Other worktrees and inner repositories are not made again. As branches, their work is in later checkpoints too.
	others := slices.DeleteFunc(Parts(message), func(p Part) bool { return p.Kind != Other || p.Label == stagedLabel })
	if state.head != "" && !has(ctx, repo, state.head) {
		return state, fmt.Errorf("the forge no longer has the commit %.40q", state.head)
	}
	if state.branch != "" {
		state.addBranches([]Part{{Commit: state.head, Label: state.branch}})
	}
	state.addBranches(branches)
	for _, part := range others {
		part.Label = "saved/" + part.Label
		if state.taken(part.Label) {
			part.Label = "saved-" + part.Commit[:12]
		}
		state.addBranches([]Part{part})
	}
	committed := cmp.Or(state.head, worktree.EmptyTree)
	state.staged, state.loose = cmp.Or(state.staged, committed), cmp.Or(state.loose, committed)
	return state, nil
}

func readMessage(ctx context.Context, repo git.Runner, commit string) (string, error) {
	object, err := repo.Output(ctx, "cat-file", "commit", commit)
	_, message, _ := strings.Cut(object, "\n\n")
	return message, err
}

func (l *layout) taken(name string) bool {
	return slices.ContainsFunc(l.branches, func(branch Part) bool { return worktree.Clash(branch.Label, name) })
}

// addBranches leaves out those whose names are taken.
func (l *layout) addBranches(branches []Part) {
	for _, branch := range branches {
		if !l.taken(branch.Label) {
			l.branches = append(l.branches, branch)
		}
	}
}

// withIdentity lets git write reflogs.
func withIdentity(repo git.Runner) git.Runner {
	return repo.With("GIT_COMMITTER_NAME=forge", "GIT_COMMITTER_EMAIL=forge@forge.invalid")
}

// setRefs makes the branches, HEAD and the stash in a repository that has no branch.
func (l *layout) setRefs(ctx context.Context, repo git.Runner) error {
	repo = withIdentity(repo)
	var updates strings.Builder
	for _, branch := range l.branches {
		if branch.Commit != "" {
			fmt.Fprintf(&updates, "create refs/heads/%s\x00%s\x00", branch.Label, branch.Commit)
		}
	}
	if _, err := repo.Feed(ctx, updates.String(), "update-ref", "--stdin", "-z"); err != nil {
		return err
	}
	for _, stash := range slices.Backward(l.stashes) {
		message, err := readMessage(ctx, repo, stash.Commit)
		if err != nil {
			return err
		}
		if err := repo.Run(ctx, "update-ref", "--create-reflog", "-m", cmp.Or(message, "stash"), "refs/stash", stash.Commit); err != nil {
			return err
		}
	}
	switch {
	case l.branch != "":
		return repo.Run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+l.branch)
	case l.head != "":
		return repo.Run(ctx, "update-ref", "--no-deref", "HEAD", l.head)
	}
	return nil
}
