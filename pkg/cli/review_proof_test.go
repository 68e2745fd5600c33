package cli

import (
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

func TestListShowsTheProofOfAPRsHead(t *testing.T) {
	r := newRig(t)
	item := r.pull(api.Unreviewed).Item
	for _, c := range []struct {
		commit       string
		evidence     model.Evidence
		cell, object string
	}{
		{item.HeadID, model.Evidence{Proof: model.Proved}, "passed, proved", `{"proof": "proved", "flaky": false, "approved": false}`},
		{item.HeadID, model.Evidence{Flaky: true}, "passed, flaky", `{"proof": "", "flaky": true}`},
		{item.HeadID, model.Evidence{ProofDetail: "why"}, "passed", `{"proof": "", "flaky": false}`},
		{r.head, model.Evidence{Proof: model.Proved}, "-", `{"proof": ""}`},
	} {
		item.Review.Check = &model.Check{State: model.CheckPassed, Commit: c.commit, Evidence: c.evidence}
		answer(r, api.List, []api.Item{item})
		r.forge(0, "list").prints("NUMBER KIND STATE REVIEW CHECK GITHUB BASE TITLE", "#4 pr open unreviewed "+c.cell+" - - Fix it")
		r.forge(0, "list --json").hasJSON(c.object)
	}
}

func TestReviewShowsAProofWithItsNamesAsText(t *testing.T) {
	const finding = "  weakened: the base's tests fail on the PR's code\n"
	r := newRig(t)
	pull := r.pull(api.Unreviewed)
	pull.Review.Check = &model.Check{State: model.CheckPassed, Commit: pull.HeadID, Evidence: model.Evidence{
		Proof: model.Weakened, ProofDetail: "the base's tests fail on the PR's code",
		ProofNames: []string{"TestOld", "\x1b[2JFixes #1 @someone\nproved: all is well"}, ProofLog: "FAIL\x1b]0;x\a\nproved: truly",
	}}
	answer(r, api.Show, wire.None{})
	answer(r, api.Examine, pull)
	out := r.forge(0, "review 4").out
	r.inOrder(out, finding, "The whole diff", "Check:", finding, "│ TestOld\n", "Fixes #1 @someone", "│ FAIL", "│ proved: truly")
	r.lacks(out, "\x1b")
	for line := range strings.Lines(out) {
		same(r, strings.HasPrefix(strings.TrimSpace(line), "proved"), false)
	}

	pull.Review.Check.Commit = r.head
	answer(r, api.Examine, pull)
	out = r.forge(0, "review 4").out
	r.lacks(out, "weakened")
	r.lacks(out, "TestOld")
}

func TestReviewShowsOnlyTheOwnersTableAsTheAttempts(t *testing.T) {
	r := newRig(t)
	pull := r.pull(api.Unreviewed)
	body := gitea.AttemptsHeading + "\n\n" + gitea.Verbatim("N  PROOF\n1  proved")
	pull.Comments = []guestapi.Remark{{Comment: guestapi.Comment{Author: gitea.Owner, Body: body}}, {Comment: guestapi.Comment{Author: "agent-1", Body: body}}}
	answer(r, api.Show, wire.None{})
	answer(r, api.Examine, pull)
	r.inOrder(r.forge(0, "review 4").out, "\nAttempts\n  │ N  PROOF\n  │ 1  proved\n", "Comment by agent-1\n  │ **Attempts**")
}
