package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/lfsobjects"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// A sandbox that goes on from earlier work needs the git-lfs content of that work, wherever the user's HEAD is now.
// One without history gets only that of its base, because its agent could point at any other content whose hash it knows.

// forgeCommit is a commit in one of the forge's repositories.
type forgeCommit struct{ slug, id string }

// tipOf returns the commit of one of the user's branches, or "".
func tipOf(ctx context.Context, e *env, branch string) string {
	tip, _ := e.repo.Git.Output(ctx, "show-ref", "--verify", "--hash", gitwire.BranchPrefix+branch)
	return tip
}

// sendLFSOf has a snapshot carry the content of commits, and of users, which are in the user's repository.
func sendLFSOf(ctx context.Context, e *env, snapshot *workspace.Snapshot, users []string, commits ...forgeCommit) error {
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	bases, err := control.Call(ctx, e.link, api.ListBases, wire.None{})
	if err != nil {
		return err
	}
	ids := slices.DeleteFunc(users, func(id string) bool { return id == "" })
	for _, commit := range commits {
		// A commit that cannot be read costs its content, and is no reason to keep the user from their session.
		if scratch.Receive(ctx, e.link.PackFrom(commit.slug), commit.id, ids...) != nil {
			continue
		}
		ids = append(ids, commit.id)
		// A stand-in has none of the user's history, but its original has.
		if moved, _ := scratch.Replay(ctx, commit.id, bases[commit.slug].StandIns); moved != commit.id {
			ids = append(ids, moved)
		}
	}
	tracker := provenance.Tracker{Scratch: scratch, State: e.link.Paths.State}
	return snapshot.SendLFSOf(ctx, scratch, tracker.OnlyNamed, ids...)
}

func sendLFSOfSession(ctx context.Context, e *env, snapshot *workspace.Snapshot, session api.Session, at string) error {
	if !snapshot.UsesLFS() {
		return nil
	}
	start := forgeCommit{session.ForgeSlug, session.Commit}
	if session.ForgeSlug != session.Slug {
		return sendLFSOf(ctx, e, snapshot, nil, start)
	}
	work := cmp.Or(at, session.Checkpoint.Commit, session.Checkpoint.Head, session.Commit)
	return sendLFSOf(ctx, e, snapshot, []string{tipOf(ctx, e, session.Local)}, start, forgeCommit{session.ForgeSlug, work})
}

// sendLFSOfTargets is for a check or for jobs, all of which get the same content.
func sendLFSOfTargets(ctx context.Context, e *env, snapshot *workspace.Snapshot, targets []api.Target, noHistory bool) error {
	if !snapshot.UsesLFS() {
		return nil
	}
	var users []string
	var commits []forgeCommit
	for _, target := range targets {
		if target.ID == 0 || target.Problem != nil {
			users = append(users, e.repo.Head)
			continue
		}
		// The command itself says what is wrong with a number.
		item, err := control.Call(ctx, e.link, api.Examine, target.ID)
		if err != nil || item.HeadID == "" {
			users = append(users, e.repo.Head)
			continue
		}
		commits = append(commits, forgeCommit{item.Slug, item.BaseID})
		if item.Slug != e.link.Slug {
			noHistory = true
			continue
		}
		users, commits = append(users, tipOf(ctx, e, item.LocalBase)), append(commits, forgeCommit{item.Slug, item.HeadID})
	}
	switch {
	case len(commits) == 0:
		return nil
	case noHistory && len(targets) > 1:
		return problem.New(fmt.Sprintf("a session with no history would get the git-lfs content of all %d targets", len(targets)),
			"Queue each PR with a command of its own.")
	}
	return sendLFSOf(ctx, e, snapshot, slices.Compact(users), commits...)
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
	tip := tipOf(ctx, e, session.Local)
	if tip == "" || tip == session.Commit {
		return nil
	}
	if err := scratch.Receive(ctx, e.link.PackFrom(session.ForgeSlug), session.Commit); err != nil {
		return err
	}
	content := lfsobjects.Sender{Link: e.link, Scratch: scratch, Slug: session.ForgeSlug, Session: session.Name}
	return content.Send(ctx, session.Commit, tip, nil)
}
