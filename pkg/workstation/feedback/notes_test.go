package feedback

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/workstation/github"
)

const token = "ghp_" + "x7Kq2mZp9LwR4tYv8BnC3dFg6HjS1aE5uIoP"

func keys(notes []api.Note) (all []string) {
	for _, note := range notes {
		all = append(all, note.Key)
	}
	return all
}

func TestOnlyWhatHasChangedIsNew(t *testing.T) {
	first := github.Comment{Author: "ann", Body: "Rename it.", At: time.Unix(100, 0)}
	earlier := func() github.Feedback {
		return github.Feedback{
			Threads:  []github.Thread{{Path: "a.go", Line: 3, Comments: []github.Comment{first}}},
			Comments: []github.Comment{first},
			Failed:   []github.Check{{Name: "unit", Log: "failed in 3s"}},
		}
	}
	answered := keys(newNotes(earlier(), "head", nil))
	for _, c := range []struct {
		name, head, want string
		change           func(*github.Feedback)
	}{
		{"nothing", "head", "", func(*github.Feedback) {}},
		{"a line that has moved", "head", "", func(f *github.Feedback) { f.Threads[0].Line, f.Threads[0].Outdated = 9, true }},
		{"a rerun", "head", "", func(f *github.Feedback) { f.Failed[0].Log = "failed in 4s" }},
		{"a failure on a later commit", "later", "failed in 3s", func(*github.Feedback) {}},
		{"an edit", "head", "Remove it.", func(f *github.Feedback) { f.Comments[0].Body = "Remove it." }},
		{"the same words again", "head", "Rename it.", func(f *github.Feedback) { f.Comments[0].At = time.Unix(200, 0) }},
		{"an empty request", "head", "Changes requested.", func(f *github.Feedback) { f.Reviews = []github.Comment{{Author: "bo"}} }},
		{"a reply", "head", "Rename it.\n\n(An earlier round has dealt with the above.)\n\nbo wrote:\nNot so.", func(f *github.Feedback) {
			f.Threads[0].Comments = append(f.Threads[0].Comments, github.Comment{Author: "bo", Body: "Not so."})
		}},
	} {
		now := earlier()
		c.change(&now)
		fresh := newNotes(now, c.head, answered)
		if c.want == "" && len(fresh) == 0 {
			continue
		}
		if c.want == "" || len(fresh) != 1 || !strings.Contains(fresh[0].Text, c.want) {
			t.Errorf("after %s, the new notes are %+v", c.name, fresh)
		}
	}
}

func TestEveryNoteGetsOneBoundedRoundWithNoSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var found github.Feedback
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 10, maxNote / 4, maxNote - 20, 2 * maxNote}), 0, 12).Draw(t, "sizes")
		for i, size := range sizes {
			// The secret falls where a long note is cut.
			body := strings.Repeat(".", min(size, maxNote/4-30)) + " " + token + " " + strings.Repeat(".", size)
			found.Comments = append(found.Comments, github.Comment{Author: "ann", Body: body, At: time.Unix(int64(i), 0)})
		}
		var answered []string
		for len(answered) < len(sizes) {
			round, masked := fit(newNotes(found, "head", answered))
			size := 0
			for _, note := range round {
				size += len(note.Text)
				if strings.Contains(note.Text, token[:8]) || slices.Contains(answered, note.Key) {
					t.Fatalf("note %s has a secret, or comes again", note.Key)
				}
			}
			if len(round) == 0 || masked != len(round) || size > maxRound {
				t.Fatalf("a round has %d notes of %d bytes, with %d secrets masked", len(round), size, masked)
			}
			answered = append(answered, keys(round)...)
		}
	})
}

func TestMaskLeavesCodeAsItIs(t *testing.T) {
	const code = `Use "a\n\"b\"" here, as in [masked].`
	if got, count := inspect.MaskOutside(code); got != code || count != 0 {
		t.Errorf("got %q, with %d masked", got, count)
	}
	if got, count := inspect.MaskOutside("on https://ann:hunter2@example.com with " + token); strings.Contains(got, "hunter2") || count != 2 {
		t.Errorf("got %q, with %d masked", got, count)
	}
}
