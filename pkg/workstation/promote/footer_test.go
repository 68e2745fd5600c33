package promote

import (
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/workstation/github/fakegithub"
)

func TestAPromotedPRHasTheProofOfItsHeadAndNoNames(t *testing.T) {
	w := newWorld(t)
	checked := func(proof model.Proof) {
		w.details.Review.Check = &model.Check{State: model.CheckPassed, Commit: w.agent.Sh("git rev-parse HEAD"), Evidence: model.Evidence{
			Proof: proof, ProofDetail: "the detail", ProofNames: []string{"Fixes #1 @someone"}, ProofLog: "the log",
		}}
	}
	body := func() string { return strings.ReplaceAll(hub.Items(w.name)[0].Body, "\r", "") }
	commits(w.agent, "one")
	checked(model.Weakened)
	result := w.promotes(Options{}, "weakened: the detail", "│ Fixes #1 @someone", "│ the log")
	w.equal("the result's proof", string(result.Check.Proof), "weakened")
	first := body()
	const line = "\nCheck passed (weakened: the detail)."
	w.contains(first, model.ByApproval.Sentence()+line+"\n"+model.MarkerPrefix)
	if strings.Contains(first, "someone") || strings.Contains(first, "the log") {
		t.Errorf("the description is %q", first)
	}

	// The line follows the head, and what people have written on GitHub stays.
	w.onGitHub(func(item *fakegithub.Item) { item.Body = strings.ReplaceAll("Tested\n"+item.Body, "\n", "\r\n") })
	commits(w.agent, "two")
	w.promotes(Options{})
	w.equal("the description of a head with no check", body(), "Tested\n"+strings.Replace(first, line, "", 1))
	commits(w.agent, "three")
	checked(model.Proved)
	w.promotes(Options{})
	w.equal("the description", body(), "Tested\n"+strings.Replace(first, "weakened", "proved", 1))

	// Another proof is no edit by someone on GitHub, so a new text needs no consent.
	w.onGitHub(func(item *fakegithub.Item) { item.Body = first })
	w.details.Body = "Other words"
	w.promotes(Options{})
	w.contains(body(), "Other words")
	w.contains(body(), "(proved: the detail)")
}
