package e2e

import (
	"testing"
)

// resumeWith runs a script as a resumed session's agent.
func (u *user) resumeWith(session, script string) result {
	u.Helper()
	return u.forge("resume", session, "--", "bash", "-euc", script)
}

func TestWithoutHistoryAnEarlierSessionsIsOutOfReach(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh("echo password > old; git add .; git commit -qm Oops; git rm -q old; git commit -qm Removed")
	u.agent("git show HEAD~:old"+proposeChange).exits(0, "password")
	ran := u.agent(`git fetch -q; git rev-list --all --count; git ls-remote --heads origin | wc -l
		git fetch -q origin `+u.sh("git rev-parse HEAD~")+` || echo refused; cat README.md`+proposeChange, "--no-history").exits(0)
	equal(t, "what the agent sees", ran.out(), "1\n1\nrefused\nhello")
	equal(t, "the number of PRs", len(u.items()), 2)
}

func TestUncommittedWorkAndCheckpointsAreNotOfferedToAnotherSession(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh("echo private thoughts > notes")
	u.agent("echo more > other", "--name", "confidant").exits(0, "uncommitted files")
	checkpoint := u.resumeWith("confidant", "git ls-remote origin 'refs/forge/*' | cut -f1 | head -1").exits(0).out()
	equal(t, "the length of the checkpoint's id", len(checkpoint), 40)
	ran := u.agent(`git fetch -q origin '+refs/*:refs/all/*'; git for-each-ref --format='%(refname)' refs/all
		for id in `+checkpoint+" "+u.sh("git hash-object notes")+`; do git fetch -q origin $id || git cat-file -e $id || echo refused; done; ls`, "--clean").exits(0)
	equal(t, "what the other session sees", ran.out(), "refs/all/heads/main\nrefused\nrefused\nREADME.md")
}

func TestResumeBringsBackWhatTheForgeNeverHeld(t *testing.T) {
	t.Parallel()
	const look = "\ncat lib/a/one; git log --format=%s; git status --short; git diff HEAD"
	for name, script := range map[string]string{
		"nothing":     "true",
		"a-loose-one": "echo mine > loose",
		"a-commit":    "touch mine; git add mine; git commit -qm Mine mine",
		"a-push":      "touch mine; git add mine new; git commit -qm Mine mine new; git push -q",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := common.inFolder(t, "project")
			u.sh(withSubmodules + "echo 1 > edited; echo 1 > gone; git add .; git commit -qm Files; echo 2 > edited; rm gone; echo 3 > staged; git add staged; touch new newer")
			left := u.agent(script+look, "--name", "after-"+name).exits(0, "old\n", " M edited", " D gone", "A  staged", "?? newer").out()
			equal(t, "the resumed checkout", u.resumeWith("after-"+name, look).exits(0).out(), left)
		})
	}
}

func TestResumeAfterTheUsersBranchWasRewritten(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("echo work > loose", "--name", "outrun").exits(0)
	u.agent("true", "--name", "outrun-idle").exits(0)
	u.sh("git commit -q --amend -m Rewritten")
	u.agent("true").exits(0)
	u.resumeWith("outrun", "git log --format=%s; cat loose").exits(0, "First commit\nwork")
	u.resumeWith("outrun-idle", "git log --format=%s"+proposeChange).exits(0, "First commit")
	lacks(t, u.forge("review", "1").exits(0, "proposed.txt").stdout, "README.md")
}

func TestACheckpointArrivesUnaskedAndLeavesTheIndexAlone(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	name := u.idle()
	const state = "cksum .git/index .git/HEAD; stat -c '%i %y' .git/index; git for-each-ref"
	// The lock stands for a git command of the agent's that is under way.
	before := u.inside(name, "echo staged > file; git add file; echo edited > file; touch .git/index.lock; "+state).exits(0).out()
	u.inside(name, `until git ls-remote origin 'refs/forge/*' | grep -q .; do sleep 1; done`).exits(0)
	eventually(t, "status shows the work", func() bool { return u.session(name).Unpushed })
	equal(t, "the index and the refs", u.inside(name, "test -e .git/index.lock; "+state).exits(0).out(), before)
	equal(t, "the state", u.session(name).State, "running")
	equal(t, "the saved file", u.checkedOut(name, "file"), "edited")
}
