package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/git/inspect"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/lfsobjects"
	"forge/pkg/workstation/outtext"
	"forge/pkg/workstation/provenance"
)

// maxBranches bounds how many branches one checkout makes.
const maxBranches = 250

// Session brings all of a session's work: its checkout, its stashes and its other branches.
// at is the id of a checkpoint, or empty for the newest state.
func (r Run) Session(ctx context.Context, name, at string) error {
	found, err := control.Call(ctx, r.Link, api.Work, api.WorkRequest{Session: name, Save: at == ""})
	if err != nil {
		return err
	}
	session := found.Session
	// Another clone has another slug, but still the commit that the session began from.
	if session.Slug != r.Repo.Slug && !r.Scratch.Has(ctx, cmp.Or(found.StandIns[session.Commit], session.Commit)) {
		owner := identity.ReadMoves(r.Link.Paths).Follow(session.Slug, session.Path)
		if owner == r.Repo.Root {
			owner = "the repository that was at this path before"
		}
		return problem.New(fmt.Sprintf("session %s belongs to %s", session.Name, owner),
			"Run this there or in a repository that has the commit it began from, or name one with --repo.")
	}
	r.source.Session = session.Name
	r.Console.Progress("reading the commits")
	var branches []branch
	if at == "" {
		r.reportState(session)
		branches, err = r.readNewest(ctx, found)
	} else {
		branches, err = r.readAt(ctx, found, at)
	}
	if err != nil {
		return err
	}
	r.Console.Progress("scanning")
	branches, warnings, err := r.scan(ctx, session, branches)
	if err != nil {
		return err
	}
	for _, branch := range branches {
		found, err := r.bringLFS(ctx, session, branch.commits, warnings)
		if err != nil {
			return err
		}
		warnings = append(warnings, found...)
	}
	return r.createBranches(ctx, branches, found.StandIns, warnings)
}

func (r Run) reportState(session api.Session) {
	if session.SaveError != "" {
		r.Console.Notice("this is the last checkpoint, because the newest work is not saved: " + session.SaveError)
	}
	if session.Checkpoint.Note != "" {
		r.Console.Notice(ui.Line(session.Checkpoint.Note))
	}
	if session.Checkpoint.Operation != "" {
		r.Console.Notice("the session is in the middle of a " + ui.Line(session.Checkpoint.Operation) +
			", which `forge resume " + session.Name + "` can finish")
	}
	for _, line := range EarlierWork(session) {
		r.Console.Notice(line)
	}
}

// EarlierWork names, a line each, the checkpoints with work that a session's last state lacks, and the command that gets it.
func EarlierWork(session api.Session) (lines []string) {
	const maxNamed = 3
	older := max(0, len(session.Dropped)-maxNamed)
	for _, dropped := range session.Dropped[older:] {
		lines = append(lines, fmt.Sprintf("a checkpoint has work that was dropped since (%s): forge checkout %s --at %s",
			ui.Line(dropped.What), session.Name, model.CheckpointID(dropped.Commit)))
	}
	if older > 0 {
		lines = append(lines, fmt.Sprintf("%d more have such work: forge checkpoints %s", older, session.Name))
	}
	return lines
}

func (r Run) readAt(ctx context.Context, found api.SessionWork, id string) ([]branch, error) {
	commit, err := found.Checkpoint(id)
	if err != nil {
		return nil, err
	}
	branches, err := r.read(ctx, found.Session, model.Saved{Commit: commit})
	if err != nil {
		return nil, err
	}
	branches[0].name += "-at-" + model.CheckpointID(commit)
	return branches, nil
}

func (r Run) readNewest(ctx context.Context, found api.SessionWork) ([]branch, error) {
	session := found.Session
	branches, err := r.read(ctx, session, session.Checkpoint)
	if err != nil {
		return nil, err
	}
	for _, pushed := range found.Pushed {
		if err := r.Scratch.Receive(ctx, r.Link.PackFrom(session.ForgeSlug), pushed.ID, session.Commit, branches[0].commit); err != nil {
			return nil, withRemedy(err, session)
		}
		branches = append(branches, branch{name: outtext.Slug(pushed.Name), commit: pushed.ID})
	}
	if session.BeforeCrash == nil || session.BeforeCrash.Commit == "" || session.BeforeCrash.Commit == session.Checkpoint.Commit {
		return branches, nil
	}
	earlier, err := r.read(ctx, session, *session.BeforeCrash)
	if err != nil {
		return nil, err
	}
	earlier[0].name, earlier[0].beforeCrash = "", true
	for _, part := range earlier {
		part.name = strings.TrimSuffix("before-crash-"+part.name, "-")
		branches = append(branches, part)
	}
	return branches, nil
}

// read returns the branches of one state, that of the checkout first.
func (r Run) read(ctx context.Context, session api.Session, saved model.Saved) ([]branch, error) {
	tip := cmp.Or(saved.Commit, saved.Head, session.Commit)
	if err := r.Scratch.Receive(ctx, r.Link.PackFrom(session.ForgeSlug), tip, session.Commit); err != nil {
		return nil, withRemedy(err, session)
	}
	branches := []branch{{name: "forge/" + session.Name, commit: tip}}
	if saved.Commit == "" {
		return branches, nil
	}
	commits, err := inspect.Commits(ctx, r.Scratch.Git, tip, []string{session.Commit})
	if err != nil || len(commits) == 0 || len(commits[len(commits)-1].Parents) == 0 {
		return branches, err
	}
	// A checkpoint's first parent is the checkout, with loose files committed on top.
	top := commits[len(commits)-1]
	branches[0].commit = top.Parents[0]
	for _, part := range checkpoint.Parts(top.Message) {
		if slices.Contains(top.Parents, part.Commit) {
			branches = append(branches, branch{name: outtext.Slug(part.Label), commit: part.Commit, stash: part.Kind == checkpoint.Stash})
		}
	}
	return branches, nil
}

// withRemedy replaces the advice for objects that git refuses, because the forge's pages do not show a checkpoint.
func withRemedy(err error, session api.Session) error {
	if _, refused := errors.AsType[*git.Error](err); !refused {
		return err
	}
	return problem.New(err.Error(), "The work is safe. Open it with `forge resume "+session.Name+" --agent shell`, "+
		"remove what git names from the files and commits, and try again.")
}

// scan drops each branch that adds no commit to those before it, and returns the rest with their warnings.
func (r Run) scan(ctx context.Context, session api.Session, branches []branch) ([]branch, []inspect.Warning, error) {
	if len(branches) > maxBranches {
		return nil, nil, problem.New(fmt.Sprintf("the session has more than %d branches and stashes", maxBranches),
			"Tidy them up with `forge resume "+session.Name+" --agent shell`.")
	}
	seen := []string{session.Commit}
	var kept []branch
	var all []inspect.Commit
	for i, candidate := range branches {
		commits, err := inspect.Commits(ctx, r.Scratch.Git, candidate.commit, seen)
		if err != nil {
			return nil, nil, err
		}
		if i == 0 || len(commits) > 0 {
			candidate.commits = commits
			kept, seen, all = append(kept, candidate), append(seen, candidate.commit), append(all, commits...)
		}
	}
	if len(all) == 0 && len(session.Dropped) > 0 {
		newest := model.CheckpointID(session.Dropped[len(session.Dropped)-1].Commit)
		return nil, nil, problem.New("the last state of session "+session.Name+" has no change",
			"Get its earlier work with `forge checkout "+session.Name+" --at "+newest+"`.")
	}
	if len(all) == 0 {
		return nil, nil, problem.New("session "+session.Name+" has made no change",
			"`forge status --all` shows which sessions have.")
	}
	markers, err := inspect.Markers(ctx, r.Scratch.Git, session.Commit, kept[0].commit)
	if err != nil {
		return nil, nil, err
	}
	warnings, err := inspect.Scan(ctx, r.Scratch.Git, all)
	return kept, append(warnings, markers...), err
}

// bringLFS adds the content of the pointers in commits to the user's store, and returns the warnings about it.
func (r Run) bringLFS(ctx context.Context, session api.Session, commits []inspect.Commit, scanned []inspect.Warning) ([]inspect.Warning, error) {
	tracker := provenance.Tracker{Scratch: r.Scratch, State: r.Link.Paths.State}
	objects, err := lfsobjects.Gather(ctx, tracker, lfsobjects.At(r.Link, session.ForgeSlug), commits, scanned)
	if err != nil {
		return nil, err
	}
	return objects.Warnings, objects.Install(ctx, tracker)
}
