// Package checkout brings an agent's work into new branches of the user's repository, and changes nothing else there.
package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// Run is one checkout command.
type Run struct {
	Console *ui.Console
	Link    control.Link
	Repo    *workspace.Repository
	// Branch is the user's name for the new branch. With none, a free one is chosen.
	Branch string
}

// delivery is the work that a checkout brings.
type delivery struct {
	// branches has the main one first.
	branches []branch
	standIns map[string]string
	warnings []inspect.Warning
}

type branch struct {
	name, commit string
	stash        bool
	// beforeCrash marks the checkout as it was at the last checkpoint before a crash.
	beforeCrash bool
}

// Pull brings a PR's head.
func (r Run) Pull(ctx context.Context, id int64) error {
	return r.bring(ctx, func(scratch *workspace.Scratch) (delivery, error) { return r.readPull(ctx, scratch, id) })
}

// Session brings all of a session's work: its checkout, its stashes and its other branches.
// at is the id of a checkpoint, or empty for the newest state.
func (r Run) Session(ctx context.Context, name, at string) error {
	return r.bring(ctx, func(scratch *workspace.Scratch) (delivery, error) { return r.readSession(ctx, scratch, name, at) })
}

func (r Run) bring(ctx context.Context, deliver func(*workspace.Scratch) (delivery, error)) error {
	scratch, err := r.Repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	work, err := deliver(scratch)
	if err != nil {
		return err
	}
	r.dropLostStandIns(ctx, scratch, work.standIns)
	sheet := &proposal.Sheet{}
	sheet.Warnings(work.warnings)
	r.Console.Say(sheet.String())
	main, err := r.createBranch(ctx, scratch, work, branch{name: cmp.Or(r.Branch, work.branches[0].name), commit: work.branches[0].commit}, r.Branch != "")
	if err != nil {
		return err
	}
	for _, other := range work.branches[1:] {
		made, err := r.createBranch(ctx, scratch, work, branch{name: main + "-" + other.name, commit: other.commit}, false)
		if err != nil {
			return err
		}
		switch {
		case other.stash:
			r.Console.Notice("a stash of the session's is on " + made + ", and `git stash apply " + made + "` brings it back")
		case other.beforeCrash:
			r.Console.Notice("the sandbox crashed, which can damage the newest files. The last checkpoint from before is on " + made)
		default:
			r.Console.Notice("more of the session's work is on " + made)
		}
		r.warnOfOverwrites(ctx, made)
	}
	r.Console.Notice("the work is on a new branch. Nothing else has changed, and `git switch " + main + "` goes there")
	r.warnOfOverwrites(ctx, main)
	return r.Console.Print(main + "\n")
}

// dropLostStandIns leaves work on its stand-in when the real commit is gone. That is better than no work.
func (r Run) dropLostStandIns(ctx context.Context, scratch *workspace.Scratch, standIns map[string]string) {
	for standIn, original := range standIns {
		if original != "" && scratch.Has(ctx, standIn) && !scratch.Has(ctx, original) {
			delete(standIns, standIn)
			r.Console.Notice(fmt.Sprintf("this repository no longer has your commit %.10s, so the work stands on a copy of its files, %.10s, "+
				"and shares no history with your branches. `git cherry-pick` moves it over", original, standIn))
		}
	}
}

func (r Run) warnOfOverwrites(ctx context.Context, branch string) {
	const maxNamed = 20
	paths, err := r.Repo.WouldOverwrite(ctx, branch)
	if err != nil {
		r.Console.Notice("cannot tell whether " + branch + " would overwrite an ignored file of yours: " + err.Error())
	}
	if len(paths) == 0 {
		return
	}
	// Those nearest the top come first, so that a large folder cannot hide an .env.
	slices.SortStableFunc(paths, func(x, y string) int { return strings.Count(x, "/") - strings.Count(y, "/") })
	named := strings.Trim(fmt.Sprintf("%q", paths[:min(len(paths), maxNamed)]), "[]")
	if len(paths) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(paths)-maxNamed)
	}
	r.Console.Notice("warning: " + branch + " adds what you have here, untracked or ignored: " + named +
		"\nMove yours away first: git overwrites an ignored file without asking.")
}

func (r Run) createBranch(ctx context.Context, scratch *workspace.Scratch, work delivery, wanted branch, exact bool) (string, error) {
	commit, err := scratch.Replay(ctx, wanted.commit, work.standIns)
	if err != nil {
		return "", err
	}
	// Once the user has merged it, nothing else tells promote that this work is an agent's.
	if err := (provenance.Tracker{Scratch: scratch, State: r.Link.Paths.State}).Record(ctx, commit); err != nil {
		return "", err
	}
	return scratch.CreateBranch(ctx, commit, wanted.name, exact)
}

func (r Run) readPull(ctx context.Context, scratch *workspace.Scratch, id int64) (delivery, error) {
	work, err := proposal.Examine(ctx, r.Link, scratch, id)
	if err != nil {
		return delivery{}, err
	}
	if !work.IsPull() {
		return delivery{}, problem.New(fmt.Sprintf("#%d is an issue, and has no commits", id), fmt.Sprintf("Read it with `forge review %d`.", id))
	}
	if work.Standing.State != api.Approved {
		r.Console.Notice(fmt.Sprintf("#%d: %s", work.ID, proposal.Standing(work.Item)))
	}
	return delivery{branches: []branch{{name: work.BranchName(), commit: work.HeadID}}, standIns: work.StandIns, warnings: work.Warnings}, nil
}
