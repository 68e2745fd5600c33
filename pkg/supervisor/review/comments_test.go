package review

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

func TestOnlyTheReviewersUnansweredWordsCallForARevision(t *testing.T) {
	same := func(a, b guestapi.Remark) bool { return Key(a) == Key(b) }
	rapid.Check(t, func(t *rapid.T) {
		var remarks []guestapi.Remark
		for i := range rapid.IntRange(0, 8).Draw(t, "remarks") {
			remark := guestapi.Remark{Comment: guestapi.Comment{Body: fmt.Sprint(i), Author: rapid.SampledFrom([]string{gitea.Reviewer, gitea.Reviewer, gitea.Owner, "agent-1"}).Draw(t, "author")}}
			if remark.Review = rapid.SampledFrom([]string{"", "", guestapi.ChangesRequested, guestapi.Approved, guestapi.Dismissed}).Draw(t, "review"); remark.Review == "" && rapid.Bool().Draw(t, "inline") {
				remark.Path, remark.Resolved = "main.go", rapid.Bool().Draw(t, "resolved")
			}
			remarks = append(remarks, remark)
		}
		open := stillOpen(remarks, nil)
		var answered []string
		for i, remark := range remarks {
			approvedSince := slices.ContainsFunc(remarks[i:], func(later guestapi.Remark) bool {
				return later.Author == gitea.Reviewer && later.Review == guestapi.Approved
			})
			want := remark.Author == gitea.Reviewer && !remark.Resolved && remark.Review != guestapi.Dismissed && !approvedSince
			if slices.ContainsFunc(open, func(other guestapi.Remark) bool { return same(other, remark) }) != want {
				t.Fatalf("%+v is open: %v", remark, !want)
			}
			answered = append(answered, Key(remark))
		}
		if left := stillOpen(remarks, answered); left != nil {
			t.Fatalf("%+v are open once answered", left)
		}
		fresh := guestapi.Remark{Comment: guestapi.Comment{Author: gitea.Reviewer}, Review: guestapi.ChangesRequested}
		want := append(slices.DeleteFunc(open, func(remark guestapi.Remark) bool { return remark.Path == "" }), fresh)
		if got := stillOpen(append(remarks, fresh), answered); !slices.EqualFunc(got, want, same) {
			t.Fatalf("a new request opens %+v, want %+v", got, want)
		}
	})
}

func TestOnlyAFileThatAnEditAddsChangesAStoredKey(t *testing.T) {
	remark := guestapi.Remark{Comment: guestapi.Comment{Author: gitea.Reviewer, Body: "See"}}
	answered := []string{Key(remark)}
	for _, late := range []bool{false, true} {
		remark.Attachments = []model.Attachment{{ID: 1, Late: late}}
		if open := stillOpen([]guestapi.Remark{remark}, answered); (open != nil) != late {
			t.Errorf("with %+v, %+v are open", remark.Attachments, open)
		}
	}
}
