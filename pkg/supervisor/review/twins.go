package review

import (
	"maps"
	"slices"

	"forge/pkg/api"
	"forge/pkg/model"
)

// withTwins returns reviews whose verdicts also cover their commits' twins, so that a signature sheds no objection.
func withTwins(reviews map[int64]model.Review) map[int64]model.Review {
	twins := map[string][]string{}
	for _, review := range reviews {
		if review.Promotion == nil {
			continue
		}
		for inForge, outside := range review.Promotion.Twins {
			twins[inForge] = append(twins[inForge], outside)
			twins[outside] = append(twins[outside], inForge)
		}
	}
	widened := maps.Clone(reviews)
	for number, review := range reviews {
		if review.Verdict == nil {
			continue
		}
		verdicts := slices.Clone(verdictsOf(review))
		for i, verdict := range verdicts {
			for _, id := range verdict.Commits {
				verdicts[i].Commits = append(slices.Clip(verdicts[i].Commits), twins[id]...)
			}
		}
		last := len(verdicts) - 1
		review.Earlier, review.Verdict = verdicts[:last], &verdicts[last]
		widened[number] = review
	}
	return widened
}

// promotedBranches lists the branches that forge has made on GitHub, by their PRs' numbers, with the twins of commits.
func promotedBranches(reviews map[int64]model.Review, commits []string) []api.PromotedBranch {
	var branches []api.PromotedBranch
	for _, number := range slices.Sorted(maps.Keys(reviews)) {
		promotion := reviews[number].Promotion
		if promotion == nil || promotion.Branch == "" || reviews[number].Onto != nil {
			continue
		}
		shared := maps.Clone(promotion.Twins)
		maps.DeleteFunc(shared, func(commit, _ string) bool { return !slices.Contains(commits, commit) })
		branches = append(branches, api.PromotedBranch{ID: number, Repo: promotion.HeadRepo, Name: promotion.Branch, Twins: shared})
	}
	return branches
}
