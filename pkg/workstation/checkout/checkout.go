// Package checkout brings an agent's work into new branches of the user's repository, with its git-lfs content, and changes nothing else there.
package checkout

import (
	"cmp"
	"context"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/inspect"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/handover"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// Run is one checkout command.
type Run struct {
	Console *ui.Console
	Link    control.Link
	Repo    *workspace.Repository
	Scratch *workspace.Scratch
	// Branch is the user's name for the new branch. With none, a free one is chosen.
	Branch string

	// approved says that the user has approved the work that is brought.
	approved bool
	// source says whose work that is.
	source handover.Branch
}

type branch struct {
	name, commit string
	stash        bool
	// commits are those that a session's earlier branches lack.
	commits []inspect.Commit
	// beforeCrash marks the checkout as it was at the last checkpoint before a crash.
	beforeCrash bool
}

// Pull brings a PR's head.
func (r Run) Pull(ctx context.Context, id int64) error {
	pull, err := proposal.Examine(ctx, r.Link, r.Scratch, id)
	if err != nil {
		return err
	}
	if !pull.IsPull() {
		return problem.New(fmt.Sprintf("#%d is an issue, and has no commits", id),
			fmt.Sprintf("Read it with `forge review %d`.", id))
	}
	r.source = handover.Branch{Pull: pull.ID, Session: pull.Session}
	r.approved = pull.Standing.State == api.Approved
	if !r.approved {
		r.Console.Notice(fmt.Sprintf("#%d: %s", pull.ID, proposal.Standing(pull.Item)))
	}
	if err := pull.LFS.Install(ctx, pull.Tracker); err != nil {
		return err
	}
	return r.createBranches(ctx, []branch{{name: pull.BranchName(), commit: pull.HeadID}}, pull.StandIns, pull.Warnings)
}

// createBranches prints the name of the first, which is the main one. The others are named after it.
func (r Run) createBranches(ctx context.Context, all []branch, standIns map[string]string, warnings []inspect.Warning) error {
	r.dropLostStandIns(ctx, standIns)
	r.Console.Say(proposal.DescribeWarnings(warnings))
	main, err := r.createBranch(ctx, cmp.Or(r.Branch, all[0].name), all[0].commit, standIns, r.Branch != "")
	if err != nil {
		return err
	}
	if err := r.recordSource(ctx, main); err != nil {
		return err
	}
	for _, other := range all[1:] {
		made, err := r.createBranch(ctx, main+"-"+other.name, other.commit, standIns, false)
		if err != nil {
			return err
		}
		switch {
		case other.stash:
			r.Console.Notice("a stash of the session's is on " + made + ", and `git stash apply " + made + "` brings it back")
		case other.beforeCrash:
			r.Console.Notice("the sandbox crashed, which can damage the newest files. " +
				"The last checkpoint from before is on " + made)
		default:
			r.Console.Notice("more of the session's work is on " + made)
		}
		r.warnOfOverwrites(ctx, made)
	}
	r.adviseSwitch(ctx, main)
	r.warnOfOverwrites(ctx, main)
	return r.Console.Print(main + "\n")
}

// dropLostStandIns leaves work on its stand-in when the real commit is gone. That is better than no work.
func (r Run) dropLostStandIns(ctx context.Context, standIns map[string]string) {
	for standIn, original := range standIns {
		if original != "" && r.Scratch.Has(ctx, standIn) && !r.Scratch.Has(ctx, original) {
			delete(standIns, standIn)
			r.Console.Notice(fmt.Sprintf("this repository no longer has your commit %.10s, "+
				"so the work stands on a copy of its files, %.10s, and shares no history with your branches. "+
				"`git cherry-pick` moves it over", original, standIn))
		}
	}
}

func (r Run) createBranch(ctx context.Context, name, commit string, standIns map[string]string, exact bool) (string, error) {
	commit, err := r.Scratch.Replay(ctx, commit, standIns)
	if err != nil {
		return "", err
	}
	// Once the user has merged it, nothing else tells promote that this work is an agent's.
	if err := (provenance.Tracker{Scratch: r.Scratch, State: r.Link.Paths.State}).Record(ctx, commit); err != nil {
		return "", err
	}
	if name, err = r.Scratch.CreateBranch(ctx, commit, name, exact); err != nil {
		return "", err
	}
	return name, provenance.Branches{Repo: r.Repo, State: r.Link.Paths.State}.Record(ctx, name, commit, r.approved)
}

// recordSource lets `forge sync` find the PR from the branch.
func (r Run) recordSource(ctx context.Context, name string) (err error) {
	r.source.Name = name
	if r.source.Since, err = r.Repo.Git.Output(ctx, "rev-parse", "--verify", gitwire.BranchPrefix+name); err != nil {
		return err
	}
	return handover.Branches{Repo: r.Repo, State: r.Link.Paths.State}.Record(r.source)
}
