package proof

import (
	"cmp"
	"errors"

	"forge/pkg/git/mixture"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Grade tells whether an agent's work passes the tests of the commit that it was to redo, and if not, why.
// compare returns what the work changes. It is called after the first run.
func (p Prover) Grade(work model.BaseCommit, task model.Task, compare func() mixture.Changes) (solved bool, detail string, err error) {
	graded := trial{Files{work.Commit, mixture.Recipe{Tests: task.Commit}}, "the commit's tests with the agent's code"}
	result, err := p.run(graded)
	if err != nil && result.NotRun {
		// What keeps the check from running may do so for any agent.
		err = cmp.Or(p.checkFair(work.Fork), err)
	}
	if err == nil {
		if result.State == model.CheckFailed {
			return false, "the commit's tests fail", p.checkFair(work.Fork)
		}
		if doubt := doubts(compare()); doubt.Sought() {
			return false, doubt.ProofDetail, nil
		}
		err = p.confirm(graded, task.Parent, repeats(result))
	}
	if doubt, isDoubt := errors.AsType[inconclusive](err); isDoubt && doubt.Flaky {
		return false, doubt.Finding(), nil
	} else if isDoubt {
		return false, doubt.ProofDetail, nil
	} else if err != nil {
		return false, "", err
	}
	return true, "the commit's tests pass", nil
}

// checkFair fails if no agent could pass, because the check does not on the commit that they start from. That has no history.
func (p Prover) checkFair(start string) error {
	err := p.checkBase(start)
	if doubt, isDoubt := errors.AsType[inconclusive](err); isDoubt {
		return problem.New("without its history and tags, "+doubt.ProofDetail, "Give --check a command that needs neither.")
	}
	return err
}
