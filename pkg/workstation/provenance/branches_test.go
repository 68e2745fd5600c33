package provenance

import (
	"errors"
	"fmt"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

// inOneRepository returns a function that runs a script in one folder, and opens that afterwards.
func inOneRepository(t *testing.T) func(script string) Branches {
	dir, state := repotest.Dir{T: t, Path: t.TempDir()}, t.TempDir()
	return func(script string) Branches {
		dir.Sh(script)
		repo, err := workspace.Open(t.Context(), dir.Path)
		if err != nil {
			t.Fatal(err)
		}
		return Branches{Repo: repo, State: state}
	}
}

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
		{script: "git switch -qc fix theirs~; git branch -qD theirs" + forget, agents: true},
		{script: "git merge -q theirs~; git switch -q theirs", agents: true},
		{script: commit + " Mine; git switch -q theirs; git rebase -q main; git branch -m better" + forget, agents: true},
		{script: "git switch -qc fix; git cherry-pick --allow-empty theirs", agents: true},
		{script: "git switch -q --detach; git update-ref REBASE_HEAD theirs", agents: true},
		{script: "git update-ref REBASE_HEAD theirs"},
		{script: "git cherry-pick --allow-empty theirs; git switch -qc other; " + commit + " Mine"},
		{script: "git switch -q theirs; " + commit + " Mine --amend; git switch -q main; git merge -q theirs; git branch -qd theirs"},
		{script: "git merge -q theirs; git switch -q theirs; " + commit + " Mine"},
		{script: "git merge -q theirs"},
		{script: "git merge -q theirs; git switch -q theirs", again: true},
		{script: "git branch -qD theirs" + forget},
	} {
		after := inOneRepository(t)
		branches := after("git init -qb main; " + commit + " First; git switch -qc theirs; " + commit + " One; " + commit + " Two; git switch -q main")
		theirs, err := branches.Repo.Git.Output(t.Context(), "rev-parse", "theirs")
		err = errors.Join(err, branches.Record(t.Context(), "theirs", theirs, false))
		branches = after(c.script)
		if c.again {
			err = errors.Join(err, branches.Record(t.Context(), "theirs", theirs, false))
		}
		if got, failed := branches.Current(t.Context()); errors.Join(err, failed) != nil || (got == "theirs") != c.agents {
			t.Errorf("%+v gives %q, %v, %v", c, got, err, failed)
		}
	}
}

func TestApprovingARevisionCoversItsEarlierCommitsAndNoOtherBranchOfThatName(t *testing.T) {
	testenv.IsolateGit(t)
	after := inOneRepository(t)
	record := func(name, parent string, approved bool) {
		branches := after(fmt.Sprintf("git switch -qC %s %s; git commit -q --allow-empty -m %[1]s-%[3]t; git switch -q main", name, parent, approved))
		commit, err := branches.Repo.Git.Output(t.Context(), "rev-parse", name)
		if err := errors.Join(err, branches.Record(t.Context(), name, commit, approved)); err != nil {
			t.Fatal(err)
		}
	}
	isAgents := func(name string, want bool) {
		t.Helper()
		if got, err := after("git switch -q " + name).Current(t.Context()); err != nil || (got != "") != want {
			t.Errorf("%s gives %q, %v", name, got, err)
		}
	}
	after("git init -qb main; git commit -q --allow-empty -m First")
	record("try", "main", false)
	after("git branch fix try")
	record("try", "main", true)
	isAgents("try", false)
	isAgents("fix", true)
	record("revised", "fix", true)
	isAgents("fix", false)

	record("first", "main", false)
	record("second", "first", false)
	record("other-second", "first", true)
	isAgents("other-second", false)
	isAgents("second", true)
}

func TestWorkThatHasBecomeTheUsersStaysSo(t *testing.T) {
	testenv.IsolateGit(t)
	const commit = "git commit -q --allow-empty -m"
	for _, c := range []struct {
		makesTheirs, later string
		approves           bool
	}{
		{makesTheirs: "git merge -q theirs", later: "git branch -m better"},
		{
			makesTheirs: "git switch -qc revised theirs; echo a > a; git add a; git commit -q --amend --no-edit", approves: true,
			later: "git switch -q main; " + commit + " Mine; git switch -q revised; git rebase -q main",
		},
	} {
		after := inOneRepository(t)
		record := func(branches Branches, name string, approved bool) {
			id, err := branches.Repo.Git.Output(t.Context(), "rev-parse", name)
			repotest.Check(t, errors.Join(err, branches.Record(t.Context(), name, id, approved)))
		}
		record(after("git init -qb main; "+commit+" First; git switch -qc theirs; "+commit+" One; git switch -q main"), "theirs", false)
		if branches := after(c.makesTheirs); c.approves {
			record(branches, "revised", true)
		}
		for _, script := range []string{"", c.later} {
			if got, err := after(script).Current(t.Context()); err != nil || got != "" {
				t.Errorf("%+v gives %q, %v after %q", c, got, err, script)
			}
		}
	}
}
