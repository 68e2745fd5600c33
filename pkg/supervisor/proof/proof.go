// Package proof decides what a change's tests show, from runs of the user's check on mixtures of two commits.
// Whatever is in doubt is no proof.
package proof

import (
	"cmp"
	"errors"

	"forge/pkg/git/mixture"
	"forge/pkg/model"
)

// Unfinished is the reason for no proof after a fault of forge's or the engine's. Another try may find one.
const Unfinished = "forge could not make the further runs"

// Files are what the check runs on: the code of one commit, with the tests of another or its own.
type Files struct {
	Code string
	mixture.Recipe
}

// Whole returns a commit as it is.
func Whole(commit string) Files { return Files{commit, mixture.Recipe{Tests: commit}} }

// Prover works with one check, in one kind of sandbox.
type Prover struct {
	// Run runs the check in a fresh sandbox. step is for the user, who waits.
	Run     func(files Files, step string) (model.Check, error)
	Answers Answers
}

// inconclusive is the error of a run that leaves no proof.
type inconclusive struct{ model.Evidence }

func (e inconclusive) Error() string { return e.ProofDetail }

func flaky(where, log string) error {
	return inconclusive{model.Evidence{
		Flaky: true, ProofDetail: "the check has both passed and failed on " + where, ProofNames: failedTests(log), ProofLog: short(log),
	}}
}

// trial is a set of files, with its name in a sentence.
type trial struct {
	Files
	name string
}

// repeats is how many more times a run is made before a proof rests on it. A quick check can afford more.
func repeats(head model.Check) int {
	switch {
	case head.Seconds <= 10:
		return 4
	case head.Seconds <= 60:
		return 2
	}
	return 1
}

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

// checkBase spares the run only if the base has passed. The user may have mended whatever made it fail, so that is not held against it.
func (p Prover) checkBase(base string) error {
	alone := trial{Whole(base), "the base"}
	known, err := p.Answers.of(alone.Files)
	switch {
	case err != nil:
		return err
	case known.Passed && known.Failed:
		return flaky(alone.name, "")
	case known.Passed:
		return nil
	}
	first, err := p.runOnce(alone)
	if err != nil {
		return err
	}
	if first.State == model.CheckPassed {
		return p.note(alone, first)
	}
	second, err := p.runOnce(alone)
	if err != nil {
		return err
	}
	if second.State == model.CheckPassed {
		return cmp.Or(p.note(alone, second), p.note(alone, first))
	}
	return inconclusive{model.Evidence{ProofDetail: "the base fails the check by itself", ProofNames: failedTests(first.Log), ProofLog: short(first.Log)}}
}

// confirm makes sure that a pass is owed to the tests that are new since base, and that it and the others come out the same again.
func (p Prover) confirm(passing trial, base string, times int, others ...trial) error {
	spoiled := trial{passing.Files, "tests that forge has spoiled"}
	spoiled.SpoilSince = base
	if result, err := p.run(spoiled); err != nil {
		return err
	} else if result.State == model.CheckPassed {
		return inconclusive{model.Evidence{ProofDetail: skipsTests}}
	}
	for range times {
		for _, again := range append(others, passing) {
			if _, err := p.run(again); err != nil {
				return err
			}
		}
	}
	return nil
}

// runSure repeats a run that fails.
func (p Prover) runSure(t trial) (model.Check, error) {
	result, err := p.run(t)
	if err == nil && result.State == model.CheckFailed {
		_, err = p.run(t)
	}
	return result, err
}

// run returns a check that has passed or failed, as it always has on these files.
func (p Prover) run(t trial) (model.Check, error) {
	result, err := p.runOnce(t)
	if err != nil {
		return result, err
	}
	return result, p.note(t, result)
}

func (p Prover) runOnce(t trial) (model.Check, error) {
	result, err := p.Run(t.Files, "running the check on "+t.name)
	if err == nil && (result.State == model.CheckBroken || result.NotRun) {
		err = inconclusive{model.Evidence{ProofDetail: "the check was cut short on " + t.name, ProofLog: short(result.Log + "\nIt " + result.Detail + ".")}}
	}
	return result, err
}

func (p Prover) note(t trial, result model.Check) error {
	known, err := p.Answers.add(t.Files, result.State == model.CheckPassed)
	if err != nil || known.Passed != known.Failed {
		return err
	}
	if result.State == model.CheckPassed {
		return flaky(t.name, "")
	}
	return flaky(t.name, result.Log)
}

func namesOr(names, others []string) []string {
	if len(names) > 0 {
		return names
	}
	return others
}
