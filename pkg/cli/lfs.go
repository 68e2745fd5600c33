package cli

import (
	"cmp"
	"context"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/lfsobjects"
	"forge/pkg/workstation/workspace"
)

// A sandbox that goes on from earlier work needs the git-lfs content of that work, wherever the user's HEAD is now.

// forgeCommit is a commit in one of the forge's repositories.
type forgeCommit struct{ slug, id string }

// sendLFSOf has a snapshot carry the content of commits, and with withHead also that of the user's HEAD.
func sendLFSOf(ctx context.Context, e *env, snapshot *workspace.Snapshot, withHead bool, commits ...forgeCommit) error {
	if !snapshot.UsesLFS() {
		return nil
	}
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	var ids []string
	if withHead {
		ids = append(ids, e.repo.Head)
	}
	for _, commit := range commits {
		// A commit that cannot be read costs its content, and is no reason to keep the user from their session.
		if scratch.Receive(ctx, e.link.PackFrom(commit.slug), commit.id, ids...) == nil {
			ids = append(ids, commit.id)
		}
	}
	snapshot.SendLFSOf(ctx, scratch.Transport, ids...)
	return ctx.Err()
}

func sendLFSOfSession(ctx context.Context, e *env, snapshot *workspace.Snapshot, session api.Session, at string) error {
	work := cmp.Or(at, session.Checkpoint.Commit, session.Checkpoint.Head, session.Commit)
	hasHistory := session.ForgeSlug == session.Slug
	return sendLFSOf(ctx, e, snapshot, hasHistory, forgeCommit{session.ForgeSlug, session.Commit}, forgeCommit{session.ForgeSlug, work})
}

// sendLFSOfTargets is for a check or for jobs, all of which get the same content.
func sendLFSOfTargets(ctx context.Context, e *env, snapshot *workspace.Snapshot, targets []api.Target, noHistory bool) error {
	if !snapshot.UsesLFS() {
		return nil
	}
	var commits []forgeCommit
	for _, target := range targets {
		if target.ID == 0 || target.Problem != nil {
			continue
		}
		// The command itself says what is wrong with a number.
		item, err := control.Call(ctx, e.link, api.Examine, target.ID)
		if err != nil || item.HeadID == "" {
			continue
		}
		noHistory = noHistory || item.Slug != e.link.Slug
		commits = append(commits, forgeCommit{item.Slug, item.BaseID}, forgeCommit{item.Slug, item.HeadID})
	}
	switch {
	case len(commits) == 0:
		return nil
	case noHistory && len(targets) > 1:
		return problem.New(fmt.Sprintf("a session with no history would get the git-lfs content of all %d targets", len(targets)),
			"Queue each PR with a command of its own.")
	}
	return sendLFSOf(ctx, e, snapshot, !noHistory, commits...)
}

// sendLFSOfBase gives a running session the content that its base has gained. A later run gets that with its extras.
func sendLFSOfBase(ctx context.Context, e *env, session api.Session) error {
	if session.State != model.Running || session.Extras == nil || !session.Extras.LFS || session.ForgeSlug != e.link.Slug {
		return nil
	}
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	tip, _ := e.repo.Git.Output(ctx, "show-ref", "--verify", "--hash", gitwire.BranchPrefix+session.Local)
	if tip == "" || tip == session.Commit {
		return nil
	}
	if err := scratch.Receive(ctx, e.link.PackFrom(session.ForgeSlug), session.Commit); err != nil {
		return err
	}
	content := lfsobjects.Sender{Link: e.link, Scratch: scratch, Slug: session.ForgeSlug, Session: session.Name}
	return content.Send(ctx, session.Commit, tip, nil)
}
