package review

import (
	"net/http"
	"net/url"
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

func TestOnlyTheWholeDiffCountsAsShown(t *testing.T) {
	for query, want := range map[string]bool{
		"": true, "style=split&whitespace=&show-outdated=true": true, "whitespace=show-all": true,
		"files=README.md": false, "skip-to=z": false, "whitespace=ignore-all": false,
		"whitespace=show-all&whitespace=ignore-all": false, "whitespace=show-all&style=a;files=b": false,
	} {
		address := &url.URL{RawQuery: query}
		if showWhitespace(address); isWholeDiff(address) != want {
			t.Errorf("%q became %q, and is whole: %t", query, address.RawQuery, !want)
		}
	}
}
