package github

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/workstation/github/fakegithub"
)

func TestAnIssuesURLIsReadHoweverItWasCopiedAndOnlyForAKnownHost(t *testing.T) {
	newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		number, host := rapid.Int64Range(1, 1e9).Draw(t, "number"), rapid.SampledFrom([]string{"github.com", "www.GitHub.com", "github.com.example.org", "example.org"}).Draw(t, "host")
		text := fmt.Sprintf("%s%s/o-1/r.js/issues/%d%s", rapid.SampledFrom([]string{"", "https://", " HTTP://"}).Draw(t, "scheme"), host, number,
			rapid.SampledFrom([]string{"", "/", "#issuecomment-1", "?q=a/b", "\r\n"}).Draw(t, "tail"))
		repo, got, err := ParseIssueURL(text)
		if known := !strings.HasSuffix(host, ".org"); known != (err == nil) || (known && (got != number || repo != Repo{Host: "github.com", Owner: "o-1", Name: "r.js"})) {
			t.Fatalf("%q is %v, %d, %v", text, repo, got, err)
		}
	})
}

func TestOnlyAnOpenIssueIsReadAndItsTextIsBoundedAndVisible(t *testing.T) {
	w := newWorld(t)
	w.must(w.hub.Seed("o/r", fakegithub.Item{Title: "A\u202eB", Body: strings.Repeat("é", maxIssueText)}, fakegithub.Item{Title: "Done", Closed: true}))
	client := w.connect()
	title, text, err := client.ReadIssue(t.Context(), home, 1)
	if err != nil || title != "A<U+202E>B" || len(text) > maxIssueText+50 || !strings.HasSuffix(text, "(the rest was not copied)") {
		t.Errorf("it reads as %q with %d bytes, %v", title, len(text), err)
	}
	_, _, err = client.ReadIssue(t.Context(), home, 2)
	w.wantProblem(err, "is closed")
	_, _, err = client.ReadIssue(t.Context(), home, 3)
	w.wantProblem(err, "does not exist")
}
