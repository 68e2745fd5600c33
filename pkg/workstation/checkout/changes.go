package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// Changes returns the ends of the diff that holds a session's work so far. It makes no branch.
func (r Run) Changes(ctx context.Context, name string) (from, to string, err error) {
	found, err := control.Call(ctx, r.Link, api.Work, api.WorkRequest{Session: name, Save: true})
	if err != nil {
		return "", "", err
	}
	session := found.Session
	r.reportState(session)
	r.Console.Progress("reading the commits")
	branches, err := r.readNewest(ctx, found)
	if err != nil {
		return "", "", err
	}
	users := r.usersCommits(ctx, found)
	work, err := r.withCommits(ctx, branches, users)
	if err != nil {
		return "", "", err
	}
	if len(work) == 0 {
		r.Console.Notice("session " + session.Name + " has no change that your branches lack")
		return branches[0].commit, branches[0].commit, nil
	}
	to = work[0].commit
	isCheckout := work[0].commit == branches[0].commit
	if !isCheckout {
		r.Console.Notice("the session's checkout has no change, so this shows its " + ui.Line(work[0].name))
	}
	if len(work) > 1 {
		r.Console.Notice(fmt.Sprintf("the session has more work in other branches or stashes (%d), which `forge checkout %s` brings",
			len(work)-1, session.Name))
	}
	// With several commits after the first, git finds where the first leaves all of them.
	from, _ = r.Scratch.Git.Output(ctx, append([]string{"merge-base", to}, users...)...)
	from = cmp.Or(from, session.Commit)
	from, mixed, err := r.Scratch.WithUncommitted(ctx, workspace.Span{
		Start: session.Commit, From: from, To: to, HasFiles: isCheckout && session.Checkpoint.Commit != "",
	}, found.Uncommitted)
	if len(mixed) > 0 {
		r.Console.Notice("the diff also holds your own uncommitted changes to these files, " +
			"because you and the agent have both changed them since: " + ui.Line(strings.Join(mixed, ", ")))
	}
	return from, to, err
}

// usersCommits returns the commit that a session began from, and those of the user's that it may have taken in since.
func (r Run) usersCommits(ctx context.Context, found api.SessionWork) []string {
	users := []string{found.Session.Commit}
	for _, tip := range found.UserTips {
		// The work cannot hold one that the forge has lost.
		if r.Scratch.Receive(ctx, r.Link.PackFrom(found.Session.ForgeSlug), tip, users...) == nil {
			users = append(users, tip)
		}
	}
	return users
}

// withCommits returns the branches that add a commit to the user's and to those before them.
func (r Run) withCommits(ctx context.Context, branches []branch, users []string) (work []branch, _ error) {
	seen := slices.Clone(users)
	for _, candidate := range branches {
		commits, err := inspect.Commits(ctx, r.Scratch.Git, candidate.commit, seen)
		if err != nil {
			return nil, err
		}
		if len(commits) > 0 && !candidate.beforeCrash {
			work, seen = append(work, candidate), append(seen, candidate.commit)
		}
	}
	return work, nil
}
