package review

import (
	"net/http"
	"strings"
	"testing"

	"forge/pkg/model"
)

func TestOnlyAPageThatWasOpenedCountsAsShown(t *testing.T) {
	for header, want := range map[string]bool{
		"Sec-Fetch-Dest: document": true,
		"Accept: text/html":        true,
		"Sec-Fetch-Dest: image":    false,
		"Sec-Fetch-Dest: iframe":   false,
		"Sec-Purpose: prefetch":    false,
		"Accept: image/webp":       false,
		"Range: bytes=0-":          false,
	} {
		name, value, _ := strings.Cut(header, ": ")
		if got := isNavigation(&http.Request{Header: http.Header{name: {value}}}); got != want {
			t.Errorf("%s: got %t", header, got)
		}
	}
}

func TestAChangeIsSeenOnlyOnThePageThatShowsIt(t *testing.T) {
	before, now := model.Content{Head: "old", Body: "old"}, model.Content{Head: "new", Body: "new"}
	diff, conversation := afterPage(&before, now, true), afterPage(&before, now, false)
	if differences(diff, now) != "description" || differences(conversation, now) != "commits" {
		t.Errorf("the diff showed %+v, and the conversation %+v", diff, conversation)
	}
	if both := afterPage(&diff, now, false); both != now {
		t.Errorf("both pages showed %+v", both)
	}
}

func TestOnlyTheDiffsPageShowsAHead(t *testing.T) {
	now := model.Content{Head: "h", Base: "b", Body: "d"}
	for _, before := range []*model.Content{nil, {Head: "h", Base: "other", Body: "d"}} {
		if err := checkShown(1, new(afterPage(before, now, false)), now); err == nil || !strings.Contains(err.Error(), "not seen the diff") {
			t.Errorf("the conversation after %+v: got %v", before, err)
		}
		if err := checkShown(1, new(afterPage(before, now, true)), now); err != nil {
			t.Errorf("the diff after %+v: %v", before, err)
		}
	}
	if issue := (model.Content{Body: "d"}); afterPage(nil, issue, false) != issue {
		t.Error("an issue's only page does not show it")
	}
}
