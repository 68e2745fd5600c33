package checkpoint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/workspace/repotest"
)

func TestPartsOfAHostileMessage(t *testing.T) {
	id := strings.Repeat("a", 40)
	body := strings.ReplaceAll(`
branch ID "feat/x#1"
branch ID "FEAT"
stash ID "part-1"
other ID "../../HEAD"
branch --upload-pack=x "option"
branch - "no commit"
name ID "pushed"
tag ID "unknown"
branch ID unquoted`, "ID", id)
	want := []checkpoint.Part{{Commit: id, Label: "feat/x#1", Kind: checkpoint.Branch}, {Commit: id, Label: "part-1", Kind: checkpoint.Branch},
		{Commit: id, Label: "part-2", Kind: checkpoint.Stash}, {Commit: id, Label: "part-3", Kind: checkpoint.Other}}
	if got := checkpoint.Parts(guestapi.CheckpointSubject + "\n" + body); !slices.Equal(got, want) {
		t.Errorf("parts are %q, want %q", got, want)
	}
	if got := checkpoint.Parts("another subject\n" + body); got != nil {
		t.Errorf("an ordinary commit has the parts %q", got)
	}
	if got := checkpoint.Parts(guestapi.CheckpointSubject + strings.Repeat(body, 1000)); len(got) != checkpoint.MaxParts {
		t.Errorf("a flood has %d parts", len(got))
	}
}

func TestAnyLabelsCanBeBranchesTogether(t *testing.T) {
	top := parallel(t)
	rapid.Check(t, func(t *rapid.T) {
		repo := top.Fresh(t).Repo("user")
		id, message := repo.Sh(`git rev-parse HEAD`), guestapi.CheckpointSubject+"\n\n"
		piece := rapid.OneOf(repotest.Name(), rapid.SampledFrom([]string{"a", "A", "/", ".", ".lock", "@", "{", "~", "^", "\x00", "part-1"}))
		for range 40 {
			message += fmt.Sprintf("branch %s %q\n", id, strings.Join(rapid.SliceOfN(piece, 0, 3).Draw(t, "label"), ""))
		}
		var refs []string
		for _, part := range checkpoint.Parts(message) {
			if refs = append(refs, "refs/heads/s/"+part.Label); ui.Line(part.Label) != part.Label {
				t.Fatalf("%q is not safe to print", part.Label)
			}
		}
		repo.Sh(`printf 'create %s HEAD\n' "$@" | git update-ref --stdin`, refs...)
		repo.Expect(`git for-each-ref refs/heads/s | wc -l | tr -d ' '`, "40")
	})
}
