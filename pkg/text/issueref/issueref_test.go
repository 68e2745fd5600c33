package issueref

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(500)
	m.Run()
}

func TestPhrases(t *testing.T) {
	got := Phrases("Fixes #2, see #3, prefixes #4\n\nCLOSED: o/r#5 resolve\nGH-6 Fixes #2 fix https://github.com/o/r/issues/7.")
	want := []string{"Fixes #2", "CLOSED: o/r#5", "resolve GH-6", "fix https://github.com/o/r/issues/7"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyTheForgesNumbersAreItsOwn(t *testing.T) {
	forge := Forge{Last: 5, Slug: "app-1a2b", Shared: []int64{4}}
	for message, want := range map[string]bool{
		"Fixes #3": true, "x\r\n\r\ncloses:\r\n#5.": true, "(resolved #01)": true, "fix#1": true,
		"Fixes forge/app-1a2b#9": true, "Fixes http://forge.localhost:3000/forge/app-1a2b/issues/3": true,
		"Fixes #6": false, "Fixes #4": false, "Fixes #0": false, "Fixes #99999999999999999999": false, "See #3": false,
		"Fixes o/app#3": false, "Fixes GH-3": false, "Fixes https://github.com/o/app/issues/3": false,
	} {
		if got := forge.Phrases(message); (len(got) > 0) != want {
			t.Errorf("%q has %q", message, got)
		}
	}
}

func TestADefusedMessageClosesNothing(t *testing.T) {
	if got := Defuse("Fix #3, as #4 says"); got != "Fix issue 3, as #4 says" {
		t.Errorf("got %q", got)
	}
	pieces := rapid.SampledFrom([]string{"Fix", "closes", ":", " ", "\n", "#", "3", "#4", "o/r", "gh-", "https://h/issues/", "word"})
	rapid.Check(t, func(t *rapid.T) {
		message := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
		defused := Defuse(message)
		if left := (Forge{Last: 1 << 62}).Phrases(defused); len(left) > 0 {
			t.Fatalf("%q became %q, which has %q", message, defused, left)
		}
		if len(Phrases(message)) == 0 && defused != message {
			t.Fatalf("%q became %q", message, defused)
		}
	})
}
