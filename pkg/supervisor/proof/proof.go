// Package proof decides what a change's tests show, from runs of the user's check on mixtures of two commits.
// Whatever is in doubt is no proof.
package proof

import (
	"errors"

	"forge/pkg/git/mixture"
	"forge/pkg/model"
)

// Unfinished is the reason for no proof after a fault of forge's or the engine's. Another try may find one.
const Unfinished = "forge could not make the further runs"

// Prove returns the evidence for a check that has run on a PR's head. A check that has not passed has none, unless it is flaky.
func (p Prover) Prove(head model.Check, base string, changes mixture.Changes) (model.Evidence, error) {
	evidence, err := p.prove(head, base, changes)
	if doubt, isDoubt := errors.AsType[inconclusive](err); isDoubt {
		return doubt.Evidence, nil
	} else if err != nil {
		return model.Evidence{}, err
	}
	return evidence, nil
}

func (p Prover) prove(head model.Check, base string, changes mixture.Changes) (none model.Evidence, _ error) {
	pull := trial{Whole(head.Commit), "the PR"}
	if head.State == model.CheckBroken || head.NotRun {
		return none, nil
	}
	if err := p.note(pull, head); err != nil || head.State != model.CheckPassed {
		return none, err
	}
	if evidence := withoutRuns(base, changes); evidence.Sought() {
		return evidence, nil
	}
	if err := p.checkBase(base); err != nil {
		return none, err
	}
	unproved := model.Evidence{Proof: model.Unproved, ProofDetail: "the PR's tests pass without its change too", ProofNames: changes.Tests}
	oldTests := trial{Files{head.Commit, mixture.Recipe{Tests: base}}, "the base's tests with the PR's code"}
	// If only tests change, one mixture is the base and the other the PR.
	if !changes.Code {
		unproved.ProofDetail = "the PR changes only tests, and they pass"
	} else if old, err := p.runSure(oldTests); err != nil || old.State == model.CheckFailed {
		return weakened(oldTests, old.Log, changes), err
	}
	if evidence := doubts(changes); evidence.Sought() {
		return evidence, nil
	}
	if !changes.Code {
		return unproved, nil
	}
	newTests := trial{Files{base, mixture.Recipe{Tests: head.Commit}}, "the PR's tests with the base's code"}
	without, err := p.run(newTests)
	if err != nil || without.State == model.CheckPassed {
		return unproved, err
	}
	if hidesCause(without.Log) {
		return unclear(newTests, without.Log), nil
	}
	if onlyFailsToLoad(without.Log) {
		return model.Evidence{ProofDetail: doesNotLoad, ProofNames: changes.Tests, ProofLog: short(without.Log)}, nil
	}
	if err := p.confirm(pull, base, repeats(head), newTests); err != nil {
		return none, err
	}
	return model.Evidence{
		Proof: model.Proved, ProofDetail: "the PR's tests fail without its change, and the base's still pass",
		ProofNames: namesOr(failedTests(without.Log), changes.Tests), ProofLog: short(without.Log),
	}, nil
}

// withoutRuns returns what the changes alone decide, if anything.
func withoutRuns(base string, changes mixture.Changes) model.Evidence {
	switch {
	case base == "":
		return model.Evidence{ProofDetail: "the PR shares no history with its base, or the forge is still comparing them"}
	case len(changes.Inline) > 0:
		return model.Evidence{ProofDetail: "the PR changes tests that are in source files, so they cannot be run without its code", ProofNames: changes.Inline}
	case len(changes.Tests) > 0:
		return model.Evidence{}
	case len(changes.Runners) > 0:
		return model.Evidence{Proof: model.Untested, ProofDetail: "the PR changes no test, but a file that can decide how they run", ProofNames: changes.Runners}
	}
	return model.Evidence{Proof: model.Untested, ProofDetail: "the PR changes no test"}
}

// doubts returns why no run could prove a change, if that is so.
func doubts(changes mixture.Changes) model.Evidence {
	switch {
	case len(changes.Removed) > 0:
		return model.Evidence{ProofDetail: removesTests, ProofNames: changes.Removed}
	case len(changes.Runners) > 0:
		return model.Evidence{ProofDetail: altersRuns, ProofNames: changes.Runners}
	}
	return model.Evidence{}
}

func unclear(t trial, log string) model.Evidence {
	detail := "the check fails on " + t.name + ", but names no failed test: it complains of coverage, or its log is too long to keep"
	return model.Evidence{ProofDetail: detail, ProofLog: short(log)}
}

func weakened(t trial, log string, changes mixture.Changes) model.Evidence {
	if hidesCause(log) {
		return unclear(t, log)
	}
	detail := "the base's tests fail on the PR's code"
	if onlyFailsToLoad(log) {
		detail = "the base's tests do not compile or load with the PR's code"
	}
	return model.Evidence{Proof: model.Weakened, ProofDetail: detail, ProofNames: namesOr(failedTests(log), changes.Tests), ProofLog: short(log)}
}

func namesOr(names, others []string) []string {
	if len(names) > 0 {
		return names
	}
	return others
}
