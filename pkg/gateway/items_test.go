package gateway

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// promote takes one mark off a title, so a draft has to have exactly one, and any other PR none.
func TestADraftHasOneMarkThroughEveryEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item, plain, isDraft := model.Item{Kind: model.PullRequest, Title: "First"}, "First", false
		for range 5 {
			edit := guestapi.Edit{IsDraft: rapid.Ptr(rapid.Bool(), true).Draw(t, "draft")}
			if edit.IsDraft != nil {
				isDraft = *edit.IsDraft
			}
			if rapid.Bool().Draw(t, "retitled") {
				marks := rapid.StringMatching(`( ?WIP: +){0,3}`).Draw(t, "marks")
				plain = rapid.StringMatching(`(WIP|[a-z]+)( WIP: x)?`).Draw(t, "title")
				edit.Title, isDraft = marks+plain+" ", isDraft || marks != ""
			}
			title, err := editedTitle(item, edit)
			if err != nil || (title == "") != (edit == guestapi.Edit{}) {
				t.Fatalf("%+v gave %q, %v", edit, title, err)
			}
			if title != "" {
				item.Title = title
			}
			if rest, marked := strings.CutPrefix(item.Title, guestapi.DraftPrefix); rest != plain || marked != isDraft {
				t.Fatalf("the title is %q, want %q with draft %t", item.Title, plain, isDraft)
			}
		}
	})
}

func TestATitleIsMoreThanAMarkAndAnIssueIsNoDraft(t *testing.T) {
	for _, title := range []string{"", " \t", "WIP:", "WIP: WIP: "} {
		if got, err := storedTitle(model.PullRequest, title, false); err == nil {
			t.Errorf("%q was taken as %q", title, got)
		}
	}
	if got, err := storedTitle(model.Issue, "T", true); err == nil {
		t.Errorf("a draft issue was taken as %q", got)
	}
	if got, err := editedTitle(model.Item{Kind: model.Issue, Title: "WIP: old"}, guestapi.Edit{Title: "new"}); got != "new" || err != nil {
		t.Errorf("an issue's new title is %q, %v", got, err)
	}
}
