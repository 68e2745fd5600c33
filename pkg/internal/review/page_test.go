package review

import (
	"net/http"
	"strings"
	"testing"

	"forge/pkg/internal/store"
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
	before, now := store.Content{Head: "old", Body: "old"}, store.Content{Head: "new", Body: "new"}
	diff, conversation := afterPage(&before, now, true), afterPage(&before, now, false)
	if differences(diff, now) != "description" || differences(conversation, now) != "commits" {
		t.Errorf("the diff showed %+v, and the conversation %+v", diff, conversation)
	}
	if both := afterPage(&diff, now, false); both != now {
		t.Errorf("both pages showed %+v", both)
	}
}
