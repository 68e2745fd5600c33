package promote

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/workspace"
)

// planPush chooses the commit, its base and its branch, and lists what GitHub lacks.
func (r *Run) planPush(ctx context.Context, p *plan) error {
	baseHeads, err := r.dest.Base.Heads(ctx, r.scratch.Transport)
	pushHeads := baseHeads
	if err == nil && !r.dest.Head.Is(r.dest.Base.Repo) {
		pushHeads, err = r.dest.Head.Heads(ctx, r.scratch.Transport)
	}
	if err != nil {
		return err
	}
	if p.commit, err = r.scratch.Replay(ctx, p.HeadID, p.StandIns); err != nil {
		return err
	}
	if p.commit != p.HeadID {
		p.notes = append(p.notes, "the session had no history, so the commits go up on your own commit, with new ids and the same trees")
	}
	start, err := r.scratch.Replay(ctx, p.BaseID, p.StandIns)
	if err != nil {
		return err
	}
	if err := r.planBase(ctx, p, baseHeads, start); err != nil {
		return err
	}
	if err := r.planBranch(ctx, p, pushHeads); err != nil {
		return err
	}
	published := slices.Concat(slices.Collect(maps.Values(baseHeads)), slices.Collect(maps.Values(pushHeads)))
	if p.outgoing, err = inspect.Commits(ctx, r.scratch.Git, p.commit, published); err != nil {
		return err
	}
	own, err := inspect.Commits(ctx, r.scratch.Git, p.commit, []string{start})
	if err != nil {
		return err
	}
	p.reviewed = map[string]bool{}
	for _, commit := range own {
		p.reviewed[commit.ID] = true
	}
	return r.checkObjections(ctx, p, p.Objections)
}

func (r *Run) planBase(ctx context.Context, p *plan, heads map[string]string, start string) (err error) {
	base := cmp.Or(r.Base, p.LocalBase)
	switch {
	case r.Base != "":
	case p.journal.Number != 0 && p.journal.PublishedBase == p.Base:
		base = p.existing.Base.Branch // Someone may have chosen another on GitHub.
	case p.journal.Base != "" && p.Review.Promotion.Content.Base == p.Base:
		base = p.journal.Base
	}
	if base == "" {
		if base, err = r.findBase(ctx, heads, start); err != nil {
			return err
		}
	}
	if heads[base] == "" {
		return problem.New(fmt.Sprintf("%s has no branch %s for the PR to go into", r.dest.Base, base), "Push that branch first, or choose another with --base.")
	}
	p.journal.Base = base
	shared, err := r.sharedWith(ctx, heads[base], p.commit)
	// In a shallow clone two branches may meet below the cut. It is then enough that GitHub has the one that was cloned.
	if cloned := heads[p.LocalBase]; err == nil && shared == "" && cloned != "" && r.scratch.Shallow() {
		shared, err = r.sharedWith(ctx, cloned, start)
	}
	switch {
	case err != nil:
		return err
	case shared == "":
		return problem.New(fmt.Sprintf("#%d shares no history with %s of %s", p.ID, base, r.dest.Base),
			fmt.Sprintf("Choose another base with --base, or take the work with `forge checkout %d`.", p.ID))
	case shared == p.commit && p.State == model.Merged:
		return skip{problem.New(fmt.Sprintf("#%d is merged, and %s of %s already has every commit of it", p.ID, base, r.dest.Base),
			"Nothing is left to do for it.")}
	case shared == p.commit:
		return problem.New(fmt.Sprintf("%s of %s already has every commit of #%d", base, r.dest.Base, p.ID),
			fmt.Sprintf("Close it in its page: `forge open %d`.", p.ID))
	}
	return nil
}

// sharedWith returns the newest commit that a tip on GitHub has in common with commit.
func (r *Run) sharedWith(ctx context.Context, tip, commit string) (string, error) {
	if !r.scratch.Has(ctx, tip) {
		if err := r.dest.Base.Fetch(ctx, r.scratch.Transport, tip); err != nil {
			return "", err
		}
	}
	return r.scratch.MergeBase(ctx, tip, commit)
}

// findBase serves a session that began on a detached HEAD: the default branch if that holds the commit, else one that ends at it.
func (r *Run) findBase(ctx context.Context, heads map[string]string, start string) (string, error) {
	facts, err := r.client.Facts(ctx, r.dest.Base.Repo)
	if err != nil {
		return "", err
	}
	if tip := heads[facts.DefaultBranch]; tip != "" {
		if shared, err := r.sharedWith(ctx, tip, start); shared == start || err != nil {
			return facts.DefaultBranch, err
		}
	}
	ending := slices.DeleteFunc(slices.Collect(maps.Keys(heads)), func(branch string) bool { return heads[branch] != start })
	if len(ending) == 1 {
		return ending[0], nil
	}
	unknown := fmt.Sprintf("the session began on a detached HEAD, and no one branch of %s stands out as its base", r.dest.Base)
	if !r.Console.Interactive() {
		return "", problem.New(unknown, "Name one with --base.")
	}
	r.Console.Notice(unknown)
	answer, err := r.Console.Ask(ctx, "Base branch ["+facts.DefaultBranch+"]:")
	return cmp.Or(answer, facts.DefaultBranch), err
}

// planBranch picks a branch that is new, or that holds only what this promotion put there.
func (r *Run) planBranch(ctx context.Context, p *plan, heads map[string]string) error {
	j := &p.journal
	switch {
	case r.Branch != "" && r.Branch != j.Branch && j.Number != 0:
		return problem.New(fmt.Sprintf("%s is on the branch %s, and GitHub cannot move it to another", j.URL, j.Branch), "Leave --branch out.")
	case r.Branch != "" && r.Branch != j.Branch:
		j.Branch, j.Pushes = r.Branch, nil
	case j.Branch == "":
		j.Branch = workspace.FreeName(p.BranchName(), heads, "")
	}
	if err := cmp.Or(r.checkServersBranch(j.Branch), github.CheckBranch(ctx, r.Repo.Git, j.Branch)); err != nil {
		return err
	}
	p.lease = heads[j.Branch]
	switch other := workspace.InTheWay(j.Branch, heads); {
	case other == "" || slices.Contains(j.Pushes, p.lease):
	case other != j.Branch:
		return problem.New(fmt.Sprintf("%s already has a branch %s, and git cannot hold %s beside it", r.dest.Head, other, j.Branch),
			"Choose another name with --branch.")
	case j.Number != 0:
		return problem.New(fmt.Sprintf("someone else has pushed to %s, the branch of %s", j.Branch, j.URL),
			fmt.Sprintf("Forge leaves it alone. Take the work with `forge checkout %d`, and merge the two yourself.", p.ID))
	default:
		return problem.New(fmt.Sprintf("%s already has a branch %s, which holds commits that forge did not put there", r.dest.Head, j.Branch),
			"Choose a new one with --branch.")
	}
	if !slices.Contains(j.Pushes, p.commit) {
		j.Pushes = append(slices.Clip(j.Pushes), p.commit)
	}
	return nil
}
