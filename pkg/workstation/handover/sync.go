package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

// Sync gives a PR the commits of the branch that a checkout made, on which the worktree is.
type Sync struct {
	Branches
	Branch  Branch
	Console *ui.Console
	Link    control.Link
	Scratch *workspace.Scratch
	plan    *Plan
}

// Prepare finds every reason for which the commits cannot be added, and changes nothing.
func (s *Sync) Prepare(ctx context.Context) error {
	pull, err := s.load(ctx)
	if err != nil {
		return err
	}
	all, err := s.all()
	if err != nil {
		return err
	}
	commits := Commits{Tip: s.Repo.Head, Since: s.Branch.Since, Known: sinces(ofSession(all, s.Branch.Session)), Checkouts: sinces(all), Name: s.Branch.Name}
	bases, err := s.Repo.Git.Output(ctx, "rev-list", "--no-walk", "--ignore-missing",
		gitwire.BranchPrefix+pull.LocalBase, "refs/remotes/origin/"+pull.LocalBase, "--")
	if err != nil {
		return err
	}
	commits.Bases = git.Lines(bases)
	s.plan, err = Prepare(ctx, s.Scratch, pull, commits)
	if conflict, is := errors.AsType[*Conflict](err); is {
		return s.explain(conflict, pull.ID)
	}
	if err != nil || s.plan.Method == Nothing {
		return err
	}
	if pull.State != model.Open && pull.Review.Promotion == nil {
		return problem.New(fmt.Sprintf("#%d is %s", pull.ID, pull.State),
			fmt.Sprintf("Reopen it with `forge reopen %d`, or run `forge` to start a session from this branch.", pull.ID))
	}
	return s.checkBase(ctx, pull, commits.Bases)
}

// checkBase refuses commits from a base that the user has rewritten. The forge keeps the old one, so they would count as the PR's.
func (s *Sync) checkBase(ctx context.Context, pull *proposal.Proposal, tips []string) error {
	if base, err := s.Scratch.Replay(ctx, pull.BaseID, pull.StandIns); err != nil || base != pull.BaseID {
		return s.checkStandIn(ctx, pull, tips)
	}
	for _, tip := range tips {
		taken, err := s.Scratch.MergeBase(ctx, tip, s.plan.New)
		if err != nil {
			return err
		}
		if taken != "" && !s.Scratch.Descends(ctx, pull.BaseID, taken) && !s.Scratch.Descends(ctx, tip, pull.BaseID) {
			return problem.New(fmt.Sprintf("%s has commits of %s, which was rewritten or has diverged, and is no longer the base of #%d. Nothing has changed",
				s.Branch.Name, pull.LocalBase, pull.ID), "Run `forge` to start a session from this branch.")
		}
	}
	return nil
}

// checkStandIn refuses newer commits of a base that cannot move. They would count as the PR's, and bring in history that was kept out.
func (s *Sync) checkStandIn(ctx context.Context, pull *proposal.Proposal, tips []string) error {
	for _, tip := range tips {
		taken, err := s.Scratch.MergeBase(ctx, tip, s.Repo.Head)
		if err != nil {
			return err
		}
		if taken != "" && !s.Scratch.Descends(ctx, s.Branch.Since, taken) {
			return problem.New(fmt.Sprintf("%s has newer commits of %s, and the base of #%d cannot move, because it has no history. Nothing has changed",
				s.Branch.Name, pull.LocalBase, pull.ID), "Take those commits out of the branch, or start a new session from it.")
		}
	}
	return nil
}

func (s *Sync) load(ctx context.Context) (*proposal.Proposal, error) {
	ids := []int64{s.Branch.Pull}
	if s.Branch.Pull == 0 {
		states, err := control.Call(ctx, s.Link, api.Status, api.StatusRequest{})
		if err != nil {
			return nil, err
		}
		ids = nil
		if at := slices.IndexFunc(states, func(state api.SessionState) bool { return state.Name == s.Branch.Session }); at >= 0 {
			ids = states[at].Items
		}
	}
	for _, id := range ids {
		details, err := control.Call(ctx, s.Link, api.Examine, id)
		if err != nil {
			return nil, err
		}
		pull, err := proposal.Load(ctx, s.Link, s.Scratch, details)
		if err != nil || s.Branch.Pull != 0 {
			return pull, err
		}
		// The checkout of a session may hold work that its agent has proposed nowhere.
		if head, _ := s.Scratch.Replay(ctx, pull.HeadID, pull.StandIns); pull.IsPull() && s.Scratch.Descends(ctx, head, s.Branch.Since) &&
			!s.Scratch.Descends(ctx, pull.BaseID, s.Branch.Since) {
			s.Branch.Pull = pull.ID
			return pull, nil
		}
	}
	return nil, problem.New(fmt.Sprintf("%s has work of session %s that is in no PR, so there is none to add your commits to", s.Branch.Name, s.Branch.Session),
		"Run `forge` to start a session from this branch. Or get a PR with `forge checkout N`, and commit there.")
}

func (s *Sync) explain(conflict *Conflict, id int64) error {
	join := fmt.Sprintf(`git merge "$(forge checkout %d)"`, id)
	if conflict.Rebased {
		join = fmt.Sprintf(`git rebase --onto "$(forge checkout %d)" %.12s`, id, s.Branch.Since)
	}
	return problem.New(fmt.Sprintf("%s cannot be added to #%d, because %s. Nothing has changed", s.Branch.Name, id, conflict),
		"Run `"+join+"`, resolve what git names, and then `forge sync` again.")
}

// Apply adds the commits, and says how.
func (s *Sync) Apply(ctx context.Context) error {
	p := s.plan
	if p.Method == Nothing {
		s.Console.Notice(fmt.Sprintf("%s has no commit that #%d has not been given", s.Branch.Name, p.ID))
		return nil
	}
	if err := p.Apply(ctx, s.Link); err != nil {
		return err
	}
	text := fmt.Sprintf("added %s of %s to #%d", ui.Count(len(p.Added), "commit"), s.Branch.Name, p.ID)
	switch p.Method {
	case Merge:
		text += fmt.Sprintf(", with a merge, because it has moved too. `forge checkout %d` gets both", p.ID)
	case Pick:
		text += fmt.Sprintf(", on top of the agent's rewritten ones. `forge checkout %d` gets both", p.ID)
	case Replace:
		text += ", in place of " + ui.Count(len(p.Removed), "commit") + " that you have rewritten"
	case Nothing, FastForward:
	}
	s.Console.Notice(text)
	if p.pull.Standing.State == api.Approved {
		s.Console.Notice(fmt.Sprintf("that voids its approval. `forge review %d` shows what has changed", p.ID))
	}
	s.Branch.Since = s.Repo.Head
	return s.Record(s.Branch)
}
