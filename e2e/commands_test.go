package e2e

import (
	"errors"
	"fmt"
	"testing"
)

func TestAnIssueBecomesAPRThatIsClosedAndReopened(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	opened := u.typing("Say hello.\r\n").forge("issue", "create", "-t", "Greet", "-F", "-").exits(0, "forge auto 1")
	equal(t, "the number", opened.out(), "1")
	u.forge("close", "1").exits(0, "issue #1 is closed")
	equal(t, "the issue", u.items()[0].State, "closed")
	u.forge("auto", "1", "--agent", "shell", "--", "true").exits(1, "forge reopen 1")
	u.forge("reopen", "1").exits(0, "issue #1 is open")

	ended := u.inBackground("auto", "1", "--watch", "--name", "greeter", "--agent", "shell", "--", "sh", "-c", "grep -o 'Say hello' > greeting")
	eventually(t, "the job is queued", func() bool { return len(u.sessions()) > 1 })
	u.awaitJob("greeter", "watching", func(j jobResult) bool { return j.State == "watching" })
	u.forge("close", "2").exits(0)
	ended().exits(0, "done")
	u.forge("reopen", "2").exits(0)

	u.sh("echo mine > greeting; git add .; git commit -qm Mine")
	u.forge("list").exits(0, "1 behind, conflicts", "forge auto 2")
	u.forge("review", "2").exits(0, "conflicts with it in greeting")
	u.forge("review", "2", "--approve").exits(0)
	u.auto(0, `grep -q 'conflicts with'; git fetch -q; git merge origin/main || echo both > greeting; git commit -qam Merge`, "2")
	lacks(t, u.forge("list").exits(0).stdout, "behind")
	u.forge("review", "2").exits(0, "Changed since the approval", "greeting conflicted with the base", "-Say hello", "+both")
}

func TestASessionsDiffAndAReopenedPRFollowItsWork(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.sh("echo mine > mine.txt")
	p = p.started()
	p.agentRuns(`begin work; echo one > work.txt; git add work.txt; git commit -qm Work; propose work
		printf 'loose\033]0;title\a\n' > loose.txt; echo agent >> mine.txt`)
	equal(t, "the session's files", p.forge("diff", "--name-only").exits(0).out(), "loose.txt\nmine.txt\nwork.txt")
	p.atTerminal("diff").shows(`+loose\x1b]0;title`)
	p.typing(p.forge("diff").exits(0).stdout).run("git", "apply").exits(0)
	equal(t, "the patched files", p.sh("cat mine.txt work.txt"), "mine\nagent\none")
	p.forge("diff", "1").exits(0, "+one")
	temp := t.TempDir()
	closed := p.with("TMPDIR="+temp).command(program, "diff", "1")
	reader, err := closed.StdoutPipe()
	must(t, errors.Join(err, reader.Close()))
	_ = closed.Run()
	equal(t, "what a closed pipe leaves", fmt.Sprint(closed.ProcessState.ExitCode(), " ", p.sh("ls "+temp)), "141 ")
	p.forge("review", "1", "--approve").exits(1, "has not been shown")

	p.approves("1")
	p.forge("close", "1").exits(0)
	head := p.agentRuns("echo two > work.txt; git commit -q --amend -m Work work.txt; git push -qf; propose again >/dev/null; git rev-parse HEAD")
	p.forge("reopen", "1").exits(1, "already open", "close it first")
	p.forge("close", "2").exits(0)
	p.forge("reopen", "1").exits(0)
	equal(t, "the reopened PR", p.listed(1).Review+" "+p.listed(1).HeadSha, "approval voided "+head)
	contains(t, p.agentRuns("gh pr diff 1"), "+two")
	p.forge("review", "1").exits(0, "Changed since the approval", "-one\n+two")
	p.forge("close", "1").exits(0)
	equal(t, "the head that the page draws", p.listed(1).HeadSha, head)
}
