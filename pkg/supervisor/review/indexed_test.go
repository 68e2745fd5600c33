package review

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/model"
)

func TestTheIndexSaysOfEachItemWhatTheWholeRecordsDo(t *testing.T) {
	letter := rapid.SampledFrom([]string{"a", "b"})
	content := rapid.Custom(func(t *rapid.T) model.Content {
		return model.Content{Head: letter.Draw(t, "head"), Body: letter.Draw(t, "body")}
	})
	rapid.Check(t, func(t *rapid.T) {
		var items []model.Item
		var indexed []model.Indexed
		reviews := map[int64]model.Review{}
		for number := int64(1); number <= 3; number++ {
			now, review := content.Draw(t, "now"), model.Review{}
			for range rapid.IntRange(0, 2).Draw(t, "verdicts") {
				supersede(&review, model.Verdict{
					Decision: rapid.SampledFrom([]model.Decision{model.Approve, model.RequestChanges}).Draw(t, "decision"),
					On:       content.Draw(t, "on"), At: time.Unix(rapid.Int64Range(1, 9).Draw(t, "at"), 0),
					Commits: rapid.SliceOfN(letter, 0, 2).Draw(t, "commits"),
				})
			}
			if rapid.Bool().Draw(t, "promoted") {
				review.Promotion = &model.Promotion{Content: content.Draw(t, "sent"), Published: true, Concluded: rapid.Bool().Draw(t, "concluded")}
			}
			item := model.Item{Number: number, Kind: model.PullRequest, State: model.Open, HeadID: now.Head, Body: now.Body}
			entry := model.IndexedOf(item)
			entry.Review = review.Brief()
			if outdated(review.Verdict, now) {
				review.Verdict.VoidedAt = time.Now()
			}
			items, indexed, reviews[number] = append(items, item), append(indexed, entry), review
		}
		for i, brief := range briefsOf(indexed, "app", idsPerCopy) {
			whole := api.Item{Item: items[i], ID: idsPerCopy + items[i].Number, Review: reviews[items[i].Number]}
			var commits []string
			if verdict := whole.Review.Verdict; verdict != nil {
				commits = verdict.Commits
			}
			if want := standingOf(whole.ID, reviews, commits); brief.ID != whole.ID || brief.Standing != want {
				t.Fatalf("#%d stands as %v, and #%d as %v", brief.ID, brief.Standing, whole.ID, want)
			}
			if brief.Revised() != whole.Revised() || brief.Promoted() != whole.Promoted() || brief.Waiting() != whole.Waiting() {
				t.Fatalf("%+v differs from %+v", brief, whole)
			}
		}
	})
}
