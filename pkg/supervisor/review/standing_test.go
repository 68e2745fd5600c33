package review

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/model"
)

// ruling is a verdict in a history that forgets nothing, and whose order is that of time.
type ruling struct {
	number  int64
	state   api.ReviewState
	commits []string
}

// expected reads a history as the rules are worded. It returns whether the PR is approved, and whether it is held back.
func expected(history []ruling, number int64, commits []string) (approved, blocked bool) {
	latest := map[int64]int{}
	for i, r := range history {
		latest[r.number] = i
	}
	if i, reviewed := latest[number]; reviewed {
		if approved = history[i].state == api.Approved; !approved {
			return false, true
		}
	}
	for _, id := range commits {
		objected := false
		for i, r := range history {
			switch {
			case !slices.Contains(r.commits, id):
			case r.state == api.Approved:
				objected = objected && latest[r.number] != i
			case r.state == api.ChangesRequested || !approved:
				objected = true
			}
		}
		if objected {
			return false, true
		}
	}
	return approved, false
}

func TestStandingAgreesWithTheWholeHistory(t *testing.T) {
	someCommits := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 3, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		var history []ruling
		reviews := map[int64]model.Review{}
		for i := range rapid.Int64Range(0, 6).Draw(t, "verdicts") {
			r := ruling{
				number:  rapid.Int64Range(1, 3).Draw(t, "number"),
				state:   rapid.SampledFrom([]api.ReviewState{api.Approved, api.Voided, api.ChangesRequested}).Draw(t, "state"),
				commits: someCommits.Draw(t, "commits"),
			}
			verdict := model.Verdict{Decision: model.Approve, At: time.Unix(i, 0), Commits: r.commits}
			if r.state == api.ChangesRequested {
				verdict.Decision = model.RequestChanges
			}
			if r.state == api.Voided {
				verdict.VoidedAt = verdict.At
			}
			review := reviews[r.number]
			supersede(&review, verdict)
			history, reviews[r.number] = append(history, r), review
		}
		number, commits := rapid.Int64Range(1, 4).Draw(t, "asked"), someCommits.Draw(t, "its commits")

		got := standing(number, reviews, commits)
		if approved, blocked := expected(history, number, commits); (got.State == api.Approved) != approved || got.Blocked() != blocked {
			t.Fatalf("got %+v, want approved %t and held back %t", got, approved, blocked)
		}
	})
}

func TestEachPartOfTheContentOutdatesAnApproval(t *testing.T) {
	seen := model.Content{Head: "h", Base: "b", Title: "t", Body: "d"}
	approval := &model.Verdict{Decision: model.Approve, On: seen}
	if outdated(approval, seen) || checkShown(1, &seen, seen) != nil {
		t.Error("what has not changed does not count")
	}
	for part, now := range map[string]model.Content{
		"commits":     {Head: "x", Base: "b", Title: "t", Body: "d"},
		"base":        {Head: "h", Base: "x", Title: "t", Body: "d"},
		"title":       {Head: "h", Base: "b", Title: "x", Body: "d"},
		"description": {Head: "h", Base: "b", Title: "t", Body: "x"},
	} {
		if !outdated(approval, now) || checkShown(1, &seen, now) == nil || seen.Differences(now) != part {
			t.Errorf("a change to the %s goes unnoticed", part)
		}
	}
}
