package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/workspace"
)

// chooseBranch names the branch, and fetches it unless it is new. It refuses one that is not this promotion's.
func (r *Run) chooseBranch(ctx context.Context, p *plan, heads map[string]string) error {
	j := &p.journal
	switch {
	case r.Branch != "" && r.Branch != j.Branch && p.existing.Open():
		return problem.New(fmt.Sprintf("%s is on the branch %s, and GitHub cannot move it to another", p.existing.URL, j.Branch), "Leave --branch out.")
	case r.Branch != "" && r.Branch != j.Branch:
		j.Branch, j.Pushes = r.Branch, nil
	case j.Branch == "":
		j.Branch = workspace.FreeName(p.BranchName(), heads, "")
	}
	if err := github.CheckBranch(ctx, r.Repo.Git, j.Branch); err != nil {
		return err
	}
	p.lease = heads[j.Branch]
	if p.Review.Onto != nil {
		if p.lease == "" {
			return problem.New(fmt.Sprintf("the branch %s of %s was deleted", j.Branch, p.existing.URL), p.takeTheWork())
		}
		return r.fetch(ctx, p.remote, p.lease)
	}
	if err := r.checkServersBranch(j.Branch); err != nil {
		return err
	}
	switch other := workspace.InTheWay(j.Branch, heads); {
	case other == "":
		return nil
	case other != j.Branch:
		return problem.New(fmt.Sprintf("%s already has a branch %s, and git cannot hold %s beside it", p.remote, other, j.Branch),
			"Choose another name with --branch.")
	case len(j.Pushes) == 0:
		return p.errTaken()
	}
	return r.fetch(ctx, p.remote, p.lease)
}

// errTaken says whose the branch is that a new PR was to have.
func (p *plan) errTaken() error {
	taken := fmt.Sprintf("%s already has a branch %s", p.remote, p.journal.Branch)
	if earlier := p.Review.Promotion; earlier != nil && earlier.Number != 0 && earlier.Branch == p.journal.Branch {
		return problem.New(taken+", which forge made for "+earlier.URL, "Choose a new one with --branch.")
	}
	for _, other := range p.Branches {
		if other.Name == p.journal.Branch && strings.EqualFold(other.Repo, p.journal.HeadRepo) {
			return problem.New(fmt.Sprintf("%s, which forge made for #%d", taken, other.ID),
				fmt.Sprintf("Choose a new one with --branch. To add to that PR, run `forge auto %d`.", other.ID))
		}
	}
	return problem.New(taken+", which holds commits that forge did not put there", "Choose a new one with --branch.")
}

// branchState is how a branch on GitHub stands to what forge has put there, and to the commit that is to go up.
type branchState struct {
	// outside marks the branch of a PR that forge did not make.
	outside bool
	// untouched says that it is where forge left it, and intact that it at least still has that commit.
	untouched, intact bool
	// behind says that the commit has all of the branch, and arrived that an earlier run has pushed that very commit.
	behind, arrived bool
}

// move is what becomes of a branch. The last two are refusals.
type move int

const (
	fastForward move = iota
	replace
	stay
	rewritten
	diverged
)

// move holds the rules of an update: nobody's commits are lost, and none come back that someone has taken out.
func (s branchState) move() move {
	switch {
	case !s.intact:
		return rewritten
	case s.behind:
		return fastForward
	case s.untouched && !s.outside:
		return replace
	case s.arrived && !s.untouched:
		return stay
	}
	return diverged
}

// planMove decides how the branch gets from where it is to the commit. base is the tip of the PR's base on GitHub.
func (r *Run) planMove(ctx context.Context, p *plan, base string) error {
	if p.lease == "" {
		return nil
	}
	j := &p.journal
	known := j.Pushes
	if p.Review.Onto != nil && j.Number == 0 {
		start, err := r.scratch.Replay(ctx, p.From, p.twins)
		if err != nil {
			return err
		}
		known = append(slices.Clip(known), start)
	}
	state := branchState{
		outside:   p.Review.Onto != nil,
		untouched: slices.Contains(j.Pushes, p.lease),
		intact:    slices.ContainsFunc(known, func(id string) bool { return r.scratch.Descends(ctx, p.lease, id) }),
		behind:    r.scratch.Descends(ctx, p.commit, p.lease),
		arrived:   slices.Contains(j.Pushes, p.commit) && r.scratch.Descends(ctx, p.lease, p.commit),
	}
	if state.untouched {
		j.Pushes = j.Pushes[slices.Index(j.Pushes, p.lease):]
	}
	p.move = state.move()
	if p.move == fastForward || p.move == diverged {
		p.findWithdrawn()
	}
	if p.move != replace {
		return r.checkMove(p)
	}
	gone, err := inspect.Commits(ctx, r.scratch.Git, p.lease, []string{p.commit, base})
	p.lost = slices.DeleteFunc(slices.Clone(p.Missing()), func(added model.Added) bool {
		// An earlier rebase may have given it another id.
		return !slices.ContainsFunc(gone, func(old inspect.Commit) bool { return strings.HasPrefix(old.Subject, added.Subject) })
	})
	p.dropped = slices.DeleteFunc(gone, func(old inspect.Commit) bool {
		return slices.ContainsFunc(p.outgoing, func(commit inspect.Commit) bool { return commit.Author == old.Author && commit.Subject == old.Subject })
	})
	return err
}

// findWithdrawn notices a force-push that has left forge's own commits in place. It passes over merges, which forge may have made.
func (p *plan) findWithdrawn() {
	for _, added := range p.Review.Added {
		id := p.outside(added.ID)
		lacked := slices.ContainsFunc(p.outgoing, func(commit inspect.Commit) bool { return commit.ID == id })
		if added.FromGitHub && added.Patch != "" && lacked && p.isOwn(id) {
			p.move, p.withdrawn = rewritten, &added
			return
		}
	}
}

func (r *Run) checkMove(p *plan) error {
	branch := fmt.Sprintf("%s, the branch of %s", p.journal.Branch, p.existing.URL)
	auto := fmt.Sprintf("`forge auto %d` brings those commits in. Review the result, and promote again.", p.ID)
	switch {
	case p.move < rewritten:
		return nil
	case !p.existing.Open():
		return p.errTaken()
	case p.withdrawn != nil:
		remedy := p.takeTheWork()
		if p.Review.Onto == nil {
			remedy = fmt.Sprintf("`forge auto %d -m \"take out commit %.10s\"` has the agent do the same. To keep it, %s", p.ID, p.withdrawn.ID, remedy)
		}
		return problem.New(fmt.Sprintf("someone has force-pushed %s, and took out %.100q, which #%d would bring back",
			branch, p.withdrawn.Subject, p.ID), remedy)
	case p.move == rewritten:
		return p.errCannotUpdate(fmt.Sprintf("someone has force-pushed %s", branch))
	case p.Review.Onto != nil:
		return problem.New(fmt.Sprintf("%s, has commits that #%d lacks, and forge replaces no branch but its own", branch, p.ID), auto)
	}
	return problem.New("someone else has pushed to "+branch, auto)
}

// push moves the branch. Its lease makes even a fast-forward fail if the branch has moved since the plan.
func (r *Run) push(ctx context.Context, p *plan) error {
	if p.move == stay {
		return nil
	}
	if err := r.uploadLFS(ctx, p); err != nil {
		return err
	}
	r.Console.Progress("pushing to " + p.journal.HeadRepo)
	err := p.remote.Push(ctx, r.scratch.Transport, p.commit, p.journal.Branch, p.lease)
	earlier := p.Review.Promotion
	if !errors.Is(err, github.ErrBranchMoved) || earlier == nil || earlier.Marker != p.journal.Marker {
		return err
	}
	// The push of a run that was killed may have arrived only now. Its twins must not be forgotten for ours, which did not.
	p.journal.Twins = earlier.Twins
	return errors.Join(err, r.writeJournal(ctx, p.ID, p.journal))
}
