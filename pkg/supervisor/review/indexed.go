package review

import (
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/index"
	"forge/pkg/supervisor/store"
)

// Brief is an item as the index has it. It has digests for its descriptions, a Brief review, and no URL.
type Brief struct {
	api.Item
	// Session opened the item.
	Session string
	Updated time.Time
}

// Briefs is List from the index, oldest first, for one of a repository's copies. It needs no forge, and voids nothing in the record.
func Briefs(state *store.Store, forgeSlug string, place int) ([]Brief, error) {
	items, err := index.Items(state, forgeSlug)
	return briefsOf(items, forgeSlug, int64(place)*idsPerCopy), err
}

func briefsOf(items []model.Indexed, slug string, offset int64) []Brief {
	reviews := map[int64]model.Review{}
	for _, item := range items {
		if verdict := item.Review.Verdict; !item.LacksCommits() && outdated(verdict, item.Content()) {
			item.Review.Verdict = new(*verdict)
			item.Review.Verdict.VoidedAt = time.Now()
		}
		reviews[item.Number] = item.Review
	}
	objected := map[string]bool{}
	for _, review := range reviews {
		for _, verdict := range verdictsOf(review) {
			for _, id := range verdict.Commits {
				objected[id] = objected[id] || !standingApproval(&verdict)
			}
		}
	}
	briefs := make([]Brief, len(items))
	for i, item := range items {
		id, review := offset+item.Number, reviews[item.Number]
		// Following commits takes a pass over all reviews, and seldom finds anything.
		var commits []string
		if review.Verdict != nil && slices.ContainsFunc(review.Verdict.Commits, func(id string) bool { return objected[id] }) {
			commits = review.Verdict.Commits
		}
		described := api.Item{Item: item.Item, ID: id, Slug: slug, Review: review, Standing: standingOf(id, reviews, commits)}
		briefs[i] = Brief{Item: described, Session: item.Session, Updated: item.Updated}
	}
	return briefs
}
