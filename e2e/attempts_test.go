package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// searches prints all that an agent can find of others' work, in its sandbox and in the forge.
const searches = `{
	git fetch -q origin '+refs/*:refs/found/*'; git ls-remote origin
	for path in repository checkpoints; do curl -s "http://127.0.0.1:7437/forge/$path.git/info/refs?service=git-receive-pack"; done
	git cat-file --batch-all-objects --batch
	for kind in pr issue; do gh $kind list --state all; for n in 1 2 3 4; do gh $kind view $n; gh $kind view $n --comments; gh pr diff $n; done; done
	grep -rhas -e S[E]CRET ~ /tmp /var/tmp /opt/forge/agent /run
} 2>&1 | tr -d '\0'`

func (u *user) openPulls() (numbers []int) {
	u.Helper()
	for _, found := range u.items() {
		if found.Kind == "pr" && found.State == "open" {
			numbers = append(numbers, found.Number)
		}
	}
	return numbers
}

func TestAttemptsStopAtTheFirstProofAndSeeNothingOfEachOther(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inShellProject(t)
	u.forge("issue", "create", "-t", "The answer is wrong", "-b", "Make it 42.").exits(0)
	// The second attempt's sandbox waits, so that the supervisor can be killed. Its failure then gets it another turn.
	ended := u.inBackground("auto", "1", "--json", "--attempts", "4", "--agent", "shell", "--", "bash", "-uc", `
		case $(cat) in *interrupted*) exit 7;; *'Make it 42'*) ;; *) exit 0;; esac
		found=$(`+searches+`); name=$(git branch --show-current); mark=$(echo secret | tr a-z A-Z)
		case $name in
		*try-3) echo "$found" > found.txt; `+fixesTheAnswer+testsTheAnswer+`;;
		*try-2) until test -e ~/go-on; do sleep 0.1; done; sleep 1; echo $mark > answer; git commit -qam $mark; git push -q; exit 7;;
		*) echo $mark > answer; git commit -qam $mark; git push -q; gh pr create -t $mark -b $mark
			gh issue comment 1 -b $mark; gh issue create -t $mark -b $mark; true;;
		esac`)
	eventually(t, "the second attempt runs", func() bool {
		return slices.ContainsFunc(u.sessions(), func(s session) bool { return s.Name == "issue-1-try-2" && s.State == "running" && s.Container != "" })
	})
	u.killSupervisor()
	eventually(t, "the next supervisor has it", func() bool { return u.inside("issue-1-try-2", "touch ~/go-on").code == 0 })

	job := decode[jobResult](ended().exits(0))[0]
	equal(t, "the attempts", fmt.Sprint(job.Attempts), "[{issue-1  untested  2} {issue-1-try-2   the agent exited with 7 0} {issue-1-try-3  proved  3}]")
	equal(t, "the job", fmt.Sprint(job.Name, job.PR, job.Proof), "issue-1-try-33proved")
	equal(t, "the open PRs", fmt.Sprint(u.openPulls()), "[3]")
	u.forge("review", "3").exits(0, "Fixes #1", "Attempts", "issue-1-try-2", "untested")
	found := u.checkedOut("3", "found.txt")
	contains(t, found, "Make it 42", "refs/heads/main")
	lacks(t, found, "SECRET", "agent/issue-1-try-2")
	equal(t, "the first attempt", u.checkedOut("2", "answer"), "SECRET")
	equal(t, "the second", u.checkedOut("issue-1-try-2", "answer"), "SECRET")
	// The search does find work that is not kept apart.
	contains(t, u.agent("set +e;"+searches).exits(0).stdout, "SECRET")
}

func TestWithoutAProofTheBestAttemptStays(t *testing.T) {
	t.Parallel()
	u, _ := common.inShellProject(t).withScript()
	u.forge("auto", "-p", "A", "--model", "a,b").exits(2, "Add --attempts 2")
	u.with("FORGE_CHECK=none").forge("auto", "-p", "A", "--attempts", "2").exits(1, "no check is set")

	job := u.auto(0, `case $(git branch --show-current) in *try-2) echo 42 > answer;; *) seq 42 > answer;; esac`,
		"-p", "Answer", "--name", "smallest", "--attempts", "3", "--model", toolModel+",chat-only")[0]
	var used []string
	for _, attempt := range job.Attempts {
		used = append(used, u.session(attempt.Session).Model)
	}
	equal(t, "the models", strings.ReplaceAll(strings.Join(used, " "), ":latest", ""), strings.TrimSuffix(toolModel, ":latest")+" chat-only "+strings.TrimSuffix(toolModel, ":latest"))
	equal(t, "the best", job.Name, "smallest-try-2")
	equal(t, "the open PRs", fmt.Sprint(u.openPulls()), "[2]")

	u.forge("auto", "-p", "false", "--name", "hopeless", "--attempts", "2", "--agent", "shell").exits(1, "none of 2 attempts has succeeded", "hopeless-try-2")

	u.forge("auto", "-d", "-p", `[[ $(git branch --show-current) = *try-2 ]] && sleep 600`, "--name", "stopped", "--attempts", "3", "--agent", "shell").exits(0)
	eventually(t, "the second attempt runs", func() bool {
		return slices.ContainsFunc(u.sessions(), func(s session) bool { return s.Name == "stopped-try-2" && s.State == "running" })
	})
	u.forge("stop", "stopped").exits(0)
	equal(t, "the job that was stopped by its first name", u.session("stopped-try-2").Job.State, "stopped")
}

func TestAttemptsHeedWhatTheUserDoesMeanwhile(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inShellProject(t)
	const script = `case $(git branch --show-current) in *try-2) until test -e ~/go-on; do sleep 0.1; done; seq 42 > answer;; *) echo 42 > answer;; esac`
	for _, issue := range []string{"1", "2", "3"} {
		u.forge("issue", "create", "-t", "Wrong "+issue, "-b", "Make it 42.").exits(0)
	}
	secondRuns := func(issue string) {
		u.forge("auto", issue, "-d", "--attempts", "2", "--agent", "shell", "--", "bash", "-c", script).exits(0)
		eventually(t, "the second attempt runs", func() bool { return u.inside("issue-"+issue+"-try-2", "true").code == 0 })
	}
	secondRuns("1")
	lacks(t, u.forge("inbox").exits(0).stdout, "review 4")
	u.forge("auto", "4", "-d", "--agent", "shell", "--", "true").exits(0, "already has the job issue-1-try-2")
	u.forge("close", "4").exits(0)
	u.inside("issue-1-try-2", "touch ~/go-on")
	u.awaitJob("issue-1-try-2", "done", func(j jobResult) bool { return j.State == "done" })
	equal(t, "the open PRs, once the better one is closed", fmt.Sprint(u.openPulls()), "[5]")

	secondRuns("2")
	u.forge("stop", "issue-2").exits(0)
	equal(t, "the PR that a later job goes on with", u.auto(0, "true", "2")[0].PR, 6)

	secondRuns("3")
	u.inside("issue-3-try-2", "echo 42 > answer; git commit -qam Answer; git push -q; gh pr create --fill").exits(0)
	u.forge("close", "7").exits(0)
	u.forge("stop", "issue-3").exits(0)
	equal(t, "that PR, once the best is closed", u.auto(0, "true", "3")[0].PR, 8)
}
