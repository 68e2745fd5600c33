package workspace

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzWithParents checks that replaying a commit changes its parents and drops its signature, and nothing else.
func FuzzWithParents(f *testing.F) {
	f.Add("parent old\nparent gone\nparent other\nauthor A\ngpgsig a\n b\n \nmergetag c\n d", "parent old\n\ngpgsig e")
	f.Add("gpgsig-sha256 a\n parent old", "")
	// A line that starts with a space continues the header above it.
	dropped := regexp.MustCompile(`(?m)^(?:gpgsig.*\n(?: .*\n)*|parent gone\n)`)
	old := regexp.MustCompile(`(?m)^parent old$`)
	f.Fuzz(func(t *testing.T, headers, message string) {
		headers, _, _ = strings.Cut("tree a\n"+headers+"\n\n", "\n\n")
		want := old.ReplaceAllString(dropped.ReplaceAllString(headers+"\n", ""), "parent new") + "\n" + message
		if got := withParents(headers+"\n\n"+message, map[string]string{"old": "new", "gone": ""}); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
