package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"forge/pkg/internal/git"
	"forge/pkg/internal/git/inspect"
	"forge/pkg/internal/guest/checkpoint"
	"forge/pkg/internal/protocol/control"
	"forge/pkg/internal/supervisor/store"
	"forge/pkg/internal/text/problem"
	"forge/pkg/internal/workstation/outtext"
	"forge/pkg/internal/workstation/workspace"
)

// maxBranches bounds how many branches one checkout makes.
const maxBranches = 250

func (r Run) deliverSession(ctx context.Context, scratch *workspace.Scratch, name string) (delivery, error) {
	found, err := control.Call(ctx, r.Link, control.Work, name)
	if err != nil {
		return delivery{}, err
	}
	session := found.Session
	switch {
	// A repository that was moved or cloned has another slug, but still the commit that the session began from.
	case session.Slug != r.Repo.Slug && !scratch.Has(ctx, cmp.Or(found.StandIns[session.Commit], session.Commit)):
		return delivery{}, problem.New(fmt.Sprintf("session %s belongs to %s", session.Name, session.Path), "Run this there or in a repository that has the commit it began from, or name one with --repo.")
	case session.SaveError != "":
		r.Console.Notice("this is the last checkpoint, because the newest work is not saved: " + session.SaveError)
	}
	r.Console.Progress("reading the commits")
	source := r.Link.PackFrom(session.ForgeSlug)
	if err := scratch.Receive(ctx, source, found.Tip, session.Commit); err != nil {
		return delivery{}, withWayOut(err, session)
	}
	work := delivery{standIns: found.StandIns}
	if work.branches, err = partsOf(ctx, scratch, session, found.Tip); err != nil {
		return work, err
	}
	for _, pushed := range found.Pushed {
		if err := scratch.Receive(ctx, source, pushed.ID, session.Commit, found.Tip); err != nil {
			return work, withWayOut(err, session)
		}
		work.branches = append(work.branches, branch{name: outtext.Slug(pushed.Name), commit: pushed.ID})
	}
	r.Console.Progress("scanning")
	return work, work.settle(ctx, scratch, session)
}

// withWayOut replaces the advice for objects that git refuses, because the forge's pages do not show a checkpoint.
func withWayOut(err error, session store.Session) error {
	if _, refused := errors.AsType[*git.Error](err); !refused {
		return err
	}
	return problem.New(err.Error(), "The work is safe. Open it with `forge resume "+session.Name+" --agent shell`, remove what git names from the files and commits, and try again.")
}

// partsOf takes a checkpoint apart. Its first parent is the checkout, with loose files committed on top.
func partsOf(ctx context.Context, scratch *workspace.Scratch, session store.Session, tip string) ([]branch, error) {
	branches := []branch{{name: "forge/" + session.Name, commit: tip}}
	if session.Checkpoint.Commit == "" {
		return branches, nil
	}
	commits, err := inspect.Commits(ctx, scratch.Git, tip, []string{session.Commit})
	if err != nil || len(commits) == 0 || len(commits[len(commits)-1].Parents) == 0 {
		return branches, err
	}
	saved := commits[len(commits)-1]
	branches[0].commit = saved.Parents[0]
	for _, part := range checkpoint.Parts(saved.Message) {
		if slices.Contains(saved.Parents, part.Commit) {
			branches = append(branches, branch{name: outtext.Slug(part.Label), commit: part.Commit, stash: part.Kind == checkpoint.Stash})
		}
	}
	return branches, nil
}

// settle drops each branch that adds no commit to those before it, and scans the rest.
func (d *delivery) settle(ctx context.Context, scratch *workspace.Scratch, session store.Session) error {
	if len(d.branches) > maxBranches {
		return problem.New(fmt.Sprintf("the session has more than %d branches and stashes", maxBranches), "Tidy them up with `forge resume "+session.Name+" --agent shell`.")
	}
	seen := []string{session.Commit}
	var kept []branch
	var all []inspect.Commit
	for i, candidate := range d.branches {
		commits, err := inspect.Commits(ctx, scratch.Git, candidate.commit, seen)
		if err != nil {
			return err
		}
		if i == 0 || len(commits) > 0 {
			kept, seen, all = append(kept, candidate), append(seen, candidate.commit), append(all, commits...)
		}
	}
	if len(all) == 0 {
		return problem.New("session "+session.Name+" has made no change", "`forge status --all` shows which sessions have.")
	}
	var err error
	d.branches = kept
	d.warnings, err = inspect.Scan(ctx, scratch.Git, all)
	return err
}
