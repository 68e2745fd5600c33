package proof

import (
	"cmp"

	"forge/pkg/git/mixture"
	"forge/pkg/model"
)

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
