package promote

import (
	"context"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/text/problem"
)

// checkObjections refuses a push that would take along a commit which the reviewer holds back in any PR.
func (r *Run) checkObjections(ctx context.Context, p *plan, objections []api.Objection) error {
	outgoing := map[string]bool{}
	for _, commit := range p.outgoing {
		// The approval of this PR answers any objection to its own commits.
		outgoing[commit.ID] = !p.reviewed[commit.ID] || p.Standing.State != api.Approved
	}
	carriesBase := slices.ContainsFunc(p.outgoing, func(commit inspect.Commit) bool { return !p.reviewed[commit.ID] })
	for _, objection := range objections {
		for _, id := range objection.Commits {
			if outgoing[id] || (carriesBase && outgoing[r.replayed(ctx, objection, id)]) {
				return skip{problem.New(
					fmt.Sprintf("#%d is held back: %s on #%d, whose commit %.10s would go to GitHub with it", p.ID, objection.State, objection.From, id),
					fmt.Sprintf("Approve that commit with `forge review %d`, or have the work redone on a base without it.", objection.From))}
			}
		}
	}
	return ctx.Err()
}

// replayed returns the id that a commit of a session without history has on the user's own, or "" if it has none.
func (r *Run) replayed(ctx context.Context, objection api.Objection, id string) string {
	if len(objection.StandIns) == 0 {
		return ""
	}
	// A commit that the forge no longer serves, or whose original is gone, must not stop every other promotion.
	if !r.scratch.Has(ctx, id) && r.scratch.Receive(ctx, r.Link.PackFrom(objection.Slug), id) != nil {
		return ""
	}
	moved, _ := r.scratch.Replay(ctx, id, objection.StandIns)
	return moved
}
