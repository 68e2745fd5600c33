package cli

import (
	"context"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/handover"
)

// nameUnsynced tells of the user's commits on a checkout of the session's work, which its agent has not been given.
func nameUnsynced(ctx context.Context, e *env, session api.Session) {
	if e.repo == nil || e.repo.Slug != session.Slug {
		return
	}
	lines, err := handover.Branches{Repo: e.repo, State: e.link.Paths.State}.Unsynced(ctx, session.Name)
	if err != nil {
		lines = []string{err.Error()}
	}
	noticeEach(e.console, lines)
}

// syncPull adds the commits of the worktree's branch to the PR that it is a checkout of.
func syncPull(ctx context.Context, e *env, branches handover.Branches, branch handover.Branch) error {
	if branch.Session == "" {
		return problem.New(fmt.Sprintf("#%d is not the PR of a session", branch.Pull), "Run `forge` to start a session from this branch.")
	}
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	pull := handover.Sync{Branches: branches, Branch: branch, Console: e.console, Link: e.link, Scratch: scratch}
	if err := pull.Prepare(ctx); err != nil {
		return err
	}
	// The base goes first, or what the user has merged from it would count as the PR's.
	synced, err := syncRefs(ctx, e, api.SyncRequest{Session: branch.Session, ForPull: true})
	if err == nil {
		err = pull.Apply(ctx)
	}
	if err == nil && !synced.Running {
		e.console.Notice(fmt.Sprintf("`forge resume %s` or `forge auto %d` goes on from there", synced.Session, pull.Branch.Pull))
	}
	return err
}
