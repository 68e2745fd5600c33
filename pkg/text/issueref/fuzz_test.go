package issueref

import (
	"slices"
	"strings"
	"testing"
)

// FuzzPhrases checks that each phrase can be read again, and that a defused message closes nothing.
func FuzzPhrases(f *testing.F) {
	f.Add("Fixes #2, closes:\n\tforge/app#3 and resolved GH-4")
	f.Add("fix https://a.example/o/app/issues/5 fix fix#99999999999999999999")
	f.Add("fix fix#9#9")
	f.Add("fix http://a\vb/issues/5 fix http://a\u00a0b/issues/5")
	f.Fuzz(func(t *testing.T, message string) {
		phrases := Phrases(message)
		for _, phrase := range phrases {
			if strings.Contains(phrase, "\n") || !slices.Equal(Phrases(phrase), []string{phrase}) {
				t.Fatalf("%q is read again as %q", phrase, Phrases(phrase))
			}
		}
		for _, phrase := range (Forge{Last: 9, Slug: "app", Shared: []int64{3}}).Phrases(message) {
			if !slices.Contains(phrases, phrase) {
				t.Fatalf("%q is not among %q", phrase, phrases)
			}
		}
		if defused := Defuse(message); len(Phrases(defused)) > 0 || (defused == message) != (len(phrases) == 0) {
			t.Fatalf("defused to %q, which has %q", defused, Phrases(defused))
		}
	})
}
