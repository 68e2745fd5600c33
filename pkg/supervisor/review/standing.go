package review

import (
	"maps"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
)

func standingApproval(verdict *model.Verdict) bool {
	return verdict != nil && verdict.Decision == model.Approve && verdict.VoidedAt.IsZero()
}

func outdated(verdict *model.Verdict, now model.Content) bool {
	return standingApproval(verdict) && verdict.On != now
}

func stateOf(verdict *model.Verdict) api.ReviewState {
	switch {
	case verdict == nil:
		return api.Unreviewed
	case standingApproval(verdict):
		return api.Approved
	case verdict.Decision == model.Approve:
		return api.Voided
	}
	return api.ChangesRequested
}

// standing decides on an item that holds commits. An objection follows its commits into any PR, until a later
// approval covers them. An approval is never inherited, and another PR's voided approval does not undo it.
func standing(number int64, reviews map[int64]model.Review, commits []string) api.Standing {
	own := api.Standing{State: stateOf(reviews[number].Verdict), From: number}
	if own.Blocked() || len(commits) == 0 {
		return own
	}
	approvedAt := lastApprovals(reviews, commits)
	for _, other := range slices.Sorted(maps.Keys(reviews)) {
		for _, verdict := range verdictsOf(reviews[other]) {
			state := stateOf(&verdict)
			objects := state == api.ChangesRequested || (state == api.Voided && own.State != api.Approved)
			if objects && slices.ContainsFunc(verdict.Commits, func(id string) bool {
				at, held := approvedAt[id]
				return held && verdict.At.After(at)
			}) {
				return api.Standing{State: state, From: other}
			}
		}
	}
	return own
}

func verdictsOf(review model.Review) []model.Verdict {
	if review.Verdict == nil {
		return review.Earlier
	}
	return append(slices.Clip(review.Earlier), *review.Verdict)
}

// objections returns those that still hold a commit back.
func objections(reviews map[int64]model.Review) []api.Objection {
	var found []api.Objection
	for _, number := range slices.Sorted(maps.Keys(reviews)) {
		for _, verdict := range verdictsOf(reviews[number]) {
			if standingApproval(&verdict) {
				continue
			}
			approvedAt := lastApprovals(reviews, verdict.Commits)
			held := slices.DeleteFunc(slices.Clone(verdict.Commits), func(id string) bool { return !verdict.At.After(approvedAt[id]) })
			if len(held) > 0 {
				found = append(found, api.Objection{Standing: api.Standing{State: stateOf(&verdict), From: number}, Commits: held})
			}
		}
	}
	return found
}

// lastApprovals has an entry for each of commits: when an approval that still stands last covered it, if ever.
func lastApprovals(reviews map[int64]model.Review, commits []string) map[string]time.Time {
	approvedAt := map[string]time.Time{}
	for _, id := range commits {
		approvedAt[id] = time.Time{}
	}
	for _, review := range reviews {
		if !standingApproval(review.Verdict) {
			continue
		}
		for _, id := range review.Verdict.Commits {
			if at, held := approvedAt[id]; held && review.Verdict.At.After(at) {
				approvedAt[id] = review.Verdict.At
			}
		}
	}
	return approvedAt
}
