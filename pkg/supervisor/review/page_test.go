package review

import (
	"net/http"
	"strings"
	"testing"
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
