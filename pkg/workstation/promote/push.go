package promote

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github"
)

// planPush chooses the commit, its base and its branch, and lists what GitHub lacks.
func (r *Run) planPush(ctx context.Context, p *plan) error {
	baseHeads, err := r.heads(ctx, r.dest.Base)
	pushHeads := baseHeads
	if err == nil && !p.remote.Is(r.dest.Base.Repo) {
		pushHeads, err = r.heads(ctx, p.remote)
	}
	if err != nil {
		return err
	}
	if err := r.chooseBranch(ctx, p, pushHeads); err != nil {
		return err
	}
	start, err := r.scratch.Replay(ctx, p.BaseID, p.StandIns)
	if err != nil {
		return err
	}
	if err := r.chooseBase(ctx, p, baseHeads, start); err != nil {
		return err
	}
	if err := r.prepareSigning(ctx, p, baseHeads, pushHeads); err != nil {
		return err
	}
	published := slices.Concat(slices.Collect(maps.Values(baseHeads)), slices.Collect(maps.Values(pushHeads)))
	if err := r.planCommits(ctx, p, pushHeads, published); err != nil {
		return err
	}
	if err := r.checkBase(ctx, p, baseHeads, start); err != nil {
		return err
	}
	if err := r.planMove(ctx, p, baseHeads[p.journal.Base]); err != nil {
		return err
	}
	r.chooseToSign(ctx, p)
	return r.checkObjections(ctx, p, p.Objections)
}

// fetch brings the tip of a branch on GitHub, unless it is here.
func (r *Run) fetch(ctx context.Context, remote github.Remote, tip string) error {
	if tip == "" || r.scratch.Has(ctx, tip) {
		return nil
	}
	return remote.Fetch(ctx, r.scratch.Transport, tip)
}

// chooseBase picks the branch that the PR goes into, and fetches it.
func (r *Run) chooseBase(ctx context.Context, p *plan, heads map[string]string, start string) (err error) {
	base := cmp.Or(r.Base, p.LocalBase)
	switch {
	case p.Review.Onto != nil:
		base = p.existing.Base.Branch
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
	if heads[base] == "" && base == p.LocalBase && r.Base == "" {
		facts, err := r.client.Facts(ctx, r.dest.Base.Repo)
		if err != nil {
			return err
		}
		base, p.lackedBase = facts.DefaultBranch, base
		p.notes = append(p.notes, fmt.Sprintf("%s has no branch %s, so the PR goes into %s, with your commits that it lacks. "+
			"To leave them out, push %[2]s first", r.dest.Base, p.lackedBase, base))
	}
	if heads[base] == "" {
		return problem.New(fmt.Sprintf("%s has no branch %s for the PR to go into", r.dest.Base, base), "Push that branch first, or choose another with --base.")
	}
	p.journal.Base = base
	return r.fetch(ctx, r.dest.Base, heads[base])
}

// checkBase refuses a PR that has nothing in common with its base, or nothing to add to it.
func (r *Run) checkBase(ctx context.Context, p *plan, heads map[string]string, start string) error {
	base := p.journal.Base
	shared, err := r.scratch.MergeBase(ctx, heads[base], p.commit)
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
			fmt.Sprintf("Close it with `forge close %d`.", p.ID))
	}
	return nil
}

// sharedWith returns the newest commit that a tip on GitHub has in common with commit.
func (r *Run) sharedWith(ctx context.Context, tip, commit string) (string, error) {
	if err := r.fetch(ctx, r.dest.Base, tip); err != nil {
		return "", err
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
