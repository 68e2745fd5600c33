package e2e

import (
	"fmt"
	"regexp"
	"testing"
)

var advised = regexp.MustCompile("`((?:\\w+=1 )?git [^`]+)`")

// follows runs the first git command that a message advises, as a user would paste it.
func (u *user) follows(message result) result {
	u.Helper()
	found := advised.FindStringSubmatch(message.stderr)
	if found == nil {
		u.Fatalf("no advice in:\n%s", message.stderr)
	}
	return u.run("bash", "-euc", `forge() { "$0" "$@"; }; `+found[1], program)
}

func TestWorkGoesBackAndForthOnOnePR(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.sh("echo draft > draft.txt; echo edited >> README.md")
	p = p.started()
	p.agentRuns("echo further >> README.md; echo work > work.txt; commit Work; propose work")
	p.forge("review", "1").exits(0, "Your uncommitted work", "as you had it     draft.txt", "changed further   README.md")
	p.follows(p.forge("checkout", "1").exits(0, "git stash")).exits(0)
	userCommits := func(file, line string) {
		p.sh(fmt.Sprintf("echo %s > %s; git add .; git commit -qm 'By the user'", line, file))
	}

	userCommits("one.txt", "one")
	p.agentRuns("echo unsaved > loose.txt")
	p.staysUntouched(func() { p.forge("sync").exits(0, "added 1 commit") })
	equal(t, "the running checkout", p.agentRuns("cat one.txt; git status -s"), "one\n?? loose.txt")

	p.agentRuns("echo agent > work.txt; commit 'By the agent'; git push -q")
	userCommits("two.txt", "two")
	p.forge("sync", "1").exits(0, "with a merge")
	equal(t, "both sides' work", p.agentRuns("cat work.txt two.txt"), "agent\ntwo")

	p.agentRuns("echo agent > two.txt; commit 'Change two'; git push -q")
	userCommits("two.txt", "user")
	head := p.listed(1).HeadSha
	refusal := p.forge("sync").exits(1, "same lines in two.txt", "Nothing has changed")
	equal(t, "the PR's head", p.listed(1).HeadSha, head)
	p.follows(refusal).exits(1, "CONFLICT")
	userCommits("two.txt", "both")

	// The agent has a commit that it has not pushed, and that conflicts.
	p.agentRuns("echo unpushed > two.txt; commit Unpushed")
	p.forge("sync").exits(0, "the agent has to join the two")
	p.inside(p.running, "git push --force").exits(1, "would drop commits that the user has added")
	p.agentRuns("git merge -q -X theirs --no-edit @{upstream}; git push -q")

	p.forge("stop", p.running).exits(0)
	userCommits("three.txt", "three")
	p.resumeWith(p.running, "test ! -e three.txt").exits(0, "lacks your commits", "By the user", "forge sync")
	p.forge("sync").exits(0)
	lacks(t, p.resumeWith(p.running, "cat three.txt two.txt").exits(0, "three\nboth").stderr, "lacks your commits", "dropped")

	p.resumeWith(p.running, "git reset -q --hard HEAD^; git push -qf").exits(0)
	p.forge("review", "1").exits(0, "changed or dropped", "[from your sync] By the user")
}

func TestSyncGivesASessionWithoutHistoryTheUsersCommitsAndNoMore(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.sh("git commit -q --allow-empty -m Second; git push -q")
	p = p.started("--no-history")
	p.agentRuns("pr work")
	p.sh("git switch -q " + p.forge("checkout", "1").exits(0).out() + "; echo mine > mine.txt; git add .; git commit -qm 'Mine. Fixes #1'")
	p.forge("sync").exits(0, "added 1 commit")
	lacks(t, p.agentRuns("cat mine.txt; git log --all --format=%s"), "First commit", "Second")
	equal(t, "what goes to GitHub", p.promotes("1", "--yes").HeadSha, p.sh("git rev-parse HEAD"))
}
