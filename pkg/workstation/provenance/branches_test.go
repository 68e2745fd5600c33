package provenance

import (
	"errors"
	"os/exec"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/workstation/workspace"
)

func TestWorkIsAnAgentsUntilItIsApprovedOrMerged(t *testing.T) {
	testenv.IsolateGit(t)
	const commit, forget = "git commit -q --allow-empty -m", "; git reflog expire --expire=now --all; git gc -q --prune=now"
	for _, c := range []struct {
		script        string
		again, agents bool
	}{
		{script: ""},
		{script: commit + " Mine; git switch -qc other"},
		{script: "git switch -q theirs", agents: true},
		{script: "git switch -q theirs; " + commit + " Mine", agents: true},
		{script: "git switch -q theirs; " + commit + " Mine --amend" + forget, agents: true},
		{script: "git switch -q --detach theirs", agents: true},
		{script: "git switch -qc fix theirs; git branch -qD theirs; " + commit + " Mine", agents: true},
		{script: "git switch -qc fix theirs", again: true, agents: true},
		{script: "git merge -q theirs"},
		{script: "git merge -q theirs; git switch -q theirs", again: true},
		{script: "git branch -qD theirs" + forget},
	} {
		dir, state := t.TempDir(), t.TempDir()
		after := func(script string) Branches {
			bash := exec.CommandContext(t.Context(), "bash", "-euc", script)
			bash.Dir = dir
			if output, err := bash.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", script, err, output)
			}
			repo, err := workspace.Open(t.Context(), dir)
			if err != nil {
				t.Fatal(err)
			}
			return Branches{Repo: repo, State: state}
		}
		branches := after("git init -qb main; " + commit + " First; git switch -qc theirs; " + commit + " Theirs")
		theirs := branches.Repo.Head
		err := branches.Record(t.Context(), "theirs", theirs, false)
		branches = after("git switch -q main\n" + c.script)
		if c.again {
			err = errors.Join(err, branches.Record(t.Context(), "theirs", theirs, false))
		}
		if got, failed := branches.Current(t.Context()); errors.Join(err, failed) != nil || (got == "theirs") != c.agents {
			t.Errorf("%+v gives %q, %v, %v", c, got, err, failed)
		}
		err = branches.Record(t.Context(), "theirs", theirs, true)
		if got, failed := branches.Current(t.Context()); errors.Join(err, failed) != nil || got != "" {
			t.Errorf("once it is approved, %+v gives %q, %v, %v", c, got, err, failed)
		}
	}
}
