package promote

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"forge/pkg/git/inspect"
)

// planCommits puts the PR's commits on what GitHub has of them already, and lists what it lacks. published are its branches' tips.
func (r *Run) planCommits(ctx context.Context, p *plan, heads map[string]string, published []string) (err error) {
	if p.twins, err = r.publishedTwins(ctx, p, heads, published); err != nil {
		return err
	}
	maps.Copy(p.twins, p.StandIns)
	for again := true; again; again = r.adoptUsersTwin(ctx, p) {
		if p.moved, err = r.scratch.Replayed(ctx, p.HeadID, p.twins); err != nil {
			return err
		}
		maps.Copy(p.moved, p.twins)
	}
	p.commit = p.outside(p.HeadID)
	if len(p.StandIns) > 0 && p.commit != p.HeadID {
		p.notes = append(p.notes, "the session had no history, so the commits go up on your own commit, with new ids and the same trees")
	}
	p.reviewed = map[string]string{}
	for _, commit := range p.Commits {
		if _, isStandIn := p.StandIns[commit.ID]; !isStandIn {
			p.reviewed[p.outside(commit.ID)] = commit.ID
		}
	}
	p.outgoing, err = inspect.Commits(ctx, r.scratch.Git, p.commit, published)
	return err
}

// outside returns the id that a commit of the forge has, or is to have, on GitHub.
func (p *plan) outside(id string) string { return cmp.Or(p.moved[id], id) }

// isOwn tells the PR's commits from its base's, by the ids that they go up with.
func (p *plan) isOwn(id string) bool { return p.reviewed[id] != "" }

// publishedTwins returns the twins that a branch on GitHub has, this PR's own before another's.
func (r *Run) publishedTwins(ctx context.Context, p *plan, heads map[string]string, published []string) (map[string]string, error) {
	candidates := []map[string]string{p.journal.Twins}
	for _, other := range p.Branches {
		if len(other.Twins) == 0 || !strings.EqualFold(other.Repo, p.journal.HeadRepo) {
			continue
		}
		if err := r.fetch(ctx, p.remote, heads[other.Name]); err != nil {
			return nil, err
		}
		candidates = append(candidates, other.Twins)
	}
	if len(p.journal.Twins) > 0 {
		// An older journal lacks the ids that a replay from stand-ins gave.
		replayed, err := r.scratch.Replayed(ctx, p.HeadID, p.StandIns)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(replayed, func(_, twin string) bool { return twin == "" })
		candidates = append(candidates, replayed)
	}
	own := map[string]bool{}
	for _, commit := range p.Commits {
		own[commit.ID] = true
	}
	found := map[string]string{}
	for _, twins := range slices.Backward(candidates) {
		arrived, err := r.scratch.Reached(ctx, slices.Collect(maps.Values(twins)), published)
		if err != nil {
			return nil, err
		}
		for id, twin := range twins {
			// A commit that the user has taken into their base is theirs, and keeps its id.
			if arrived[twin] && twin != id && (own[id] || p.Review.Onto != nil) {
				found[id] = twin
			}
		}
	}
	return found, nil
}

// adoptUsersTwin takes the user's own commit for the first that was made from it, if that has the right parents.
// It reports whether there was one, whose children may then have the right parents too.
func (r *Run) adoptUsersTwin(ctx context.Context, p *plan) bool {
	for i, commit := range p.Commits {
		twin := p.journal.Twins[commit.ID]
		if twin == "" || twin == p.outside(commit.ID) || p.twins[commit.ID] != "" || !r.scratch.AreTwins(ctx, p.outside(commit.ID), twin) {
			continue
		}
		// A replay does not look behind a twin, so it is told what it has found there.
		for _, earlier := range p.Commits[:i] {
			if moved := p.moved[earlier.ID]; moved != "" {
				p.twins[earlier.ID] = moved
			}
		}
		p.twins[commit.ID] = twin
		return true
	}
	return false
}

// enterPush adds the commit, and the twins that it brings, to the journal.
func (p *plan) enterPush() {
	j := &p.journal
	j.Pushes = append(slices.DeleteFunc(slices.Clone(j.Pushes), func(id string) bool { return id == p.commit }), p.commit)
	twins := map[string]string{}
	maps.Copy(twins, j.Twins)
	for outside, inForge := range p.reviewed {
		if outside != inForge {
			twins[inForge] = outside
		}
	}
	j.Twins = twins
}
