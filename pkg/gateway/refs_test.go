package gateway

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/gateway/refusal"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

const (
	someID = "abababababababababababababababababababab"
	noID   = gitwire.ZeroID
)

// ruleOf names the rule behind a decision. Nothing is the rule of an allowed request.
func ruleOf(decision *refusal.Refusal) string {
	if decision == nil {
		return ""
	}
	return decision.Rule
}

func TestRefRules(t *testing.T) {
	claimedBy := func(session string, exists bool) refState {
		return refState{exists: exists, claim: model.Branch{Name: "b", Session: session}}
	}
	for _, c := range []struct {
		name, ref, from, to string
		state               refState
		rule                string
	}{
		{"a new branch", "refs/heads/fix/a", noID, someID, refState{}, ""},
		{"its own branch", "refs/heads/b", someID, someID, claimedBy("ann", true), ""},
		{"deleting its own branch", "refs/heads/b", someID, noID, claimedBy("ann", true), "ref-delete"},
		{"another session's branch", "refs/heads/b", someID, someID, claimedBy("ann-2", true), "ref-owner"},
		{"another session's, before its first push", "refs/heads/b", noID, someID, claimedBy("ann-2", false), "ref-owner"},
		{"the user's branch", "refs/heads/b", someID, someID, claimedBy("", true), "ref-owner"},
		{"the user's, before its first push", "refs/heads/b", noID, someID, claimedBy("", false), "ref-owner"},
		{"a branch made on the review page", "refs/heads/b", noID, someID, refState{exists: true}, "ref-owner"},
		{"a new checkpoint", "refs/forge/ann/1", noID, someID, refState{}, ""},
		{"an old checkpoint", "refs/forge/ann/1", someID, someID, refState{exists: true}, "ref-checkpoint"},
		{"an old checkpoint, said to be new", "refs/forge/ann/1", noID, someID, refState{exists: true}, "ref-checkpoint"},
		{"another session's checkpoint", "refs/forge/ann-2/1", noID, someID, refState{}, "ref-kind"},
		{"the checkpoints' folder", "refs/forge/ann", noID, someID, refState{}, "ref-kind"},
		{"a tag", "refs/tags/v1", noID, someID, refState{}, "ref-kind"},
		{"a PR's head", "refs/pull/1/head", noID, someID, refState{}, "ref-kind"},
		{"a PR by push", "refs/for/main/a", noID, someID, refState{}, "ref-kind"},
		{"a branch called HEAD", "refs/heads/HEAD", noID, someID, refState{}, "ref-name"},
		{"a branch named like a commit", "refs/heads/" + strings.ToUpper(someID), noID, someID, refState{}, "ref-name"},
		{"a branch named like a ref", "refs/heads/refs/heads/main", noID, someID, refState{}, "ref-name"},
		{"a branch called tags", "refs/heads/tags", noID, someID, refState{}, ""},
	} {
		if got := checkUpdate("ann", gitwire.Update{Ref: c.ref, Old: c.from, New: c.to}, c.state); ruleOf(got) != c.rule {
			t.Errorf("%s: got %q, want %q", c.name, ruleOf(got), c.rule)
		}
	}
}

func TestASessionChangesOnlyWhatIsNewOrItsOwn(t *testing.T) {
	ids := rapid.SampledFrom([]string{someID, noID})
	rapid.Check(t, func(t *rapid.T) {
		ref := rapid.StringMatching(`refs/(heads|forge|tags|headsx)/(ann|anna|b)(/1)?`).Draw(t, "ref")
		update := gitwire.Update{Ref: ref, Old: ids.Draw(t, "old"), New: ids.Draw(t, "new")}
		state := refState{exists: rapid.Bool().Draw(t, "exists")}
		branch, isBranch := strings.CutPrefix(ref, gitwire.BranchPrefix)
		if isBranch && rapid.Bool().Draw(t, "claimed") {
			state.claim = model.Branch{Name: branch, Session: rapid.SampledFrom([]string{"ann", "anna", ""}).Draw(t, "owner")}
		}
		isNew := state == refState{} && (isBranch || ref == "refs/forge/ann/1" && update.Old == noID)
		want := update.New != noID && (isNew || state.claim.Session == "ann")
		if got := checkUpdate("ann", update, state); (got == nil) != want || want && !visible("ann", ref) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestASessionSeesNoOtherSessionsCheckpoints(t *testing.T) {
	for ref, want := range map[string]bool{
		"HEAD": true, "refs/heads/main": true, "refs/tags/v1^{}": true, "refs/forge/ann/1": true,
		"refs/forge/ann-2/1": false, "refs/forge/an/1": false, "refs/pull/1/head": false, ".have": false,
	} {
		if visible("ann", ref) != want {
			t.Errorf("%s: want %t", ref, want)
		}
	}
}
