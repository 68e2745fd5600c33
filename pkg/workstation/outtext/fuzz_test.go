package outtext

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"forge/pkg/text/issueref"
)

// FuzzPrepare renders what would go to GitHub, and checks that nothing in it is live.
func FuzzPrepare(f *testing.F) {
	f.Add("Fix #2 for @ann", "Fixes https://github.com/o/r/issues/9, GH-2, forge/app#1 and &#64;ann <!-- forge:x -->")
	f.Add("é", "`@ann`\n\n- a\n  ```\n  #2\n  ```\n<details>\n<summary>@ann</summary>\n\n[^a]: http://localhost:1/x")
	f.Add(strings.Repeat("a ", 127)+"#12", "a | `b`\n-|-\n[c](d) <br> <https://a.example/@b>\n> ~~~\n")
	f.Add("a", "`fix bug-fix#9`")
	f.Add("a", "https://a.example@ann/ www.a.example@ann ftp://a.example:1@ann")
	validSlug := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	opts := options
	opts.Footer = footer
	f.Fuzz(func(t *testing.T, title, body string) {
		if slug := Slug(title); !validSlug.MatchString(slug) || len(slug) > maxSlug {
			t.Fatalf("the slug is %q", slug)
		}
		if code := (&rewriter{noted: map[string]bool{}}).code(body); len(issueref.Phrases(code)) > 0 {
			t.Fatalf("as code, %q has %q", code, issueref.Phrases(code))
		}
		got, err := Prepare(title, body, opts)
		if err != nil {
			return
		}
		isLive := live.MatchString(promoted.ReplaceAllString(got.Title, "$1 ok "))
		if isLive || utf8.RuneCountInString(got.Title) > maxTitle || strings.Contains(got.Title, "\n") {
			t.Fatalf("the title is %q", got.Title)
		}
		checkInert(t, got.Body, "http://localhost:1/")
	})
}
