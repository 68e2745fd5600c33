package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"forge/e2e/internal/scripted"
	"forge/pkg/workstation/github/fakegithub"
)

// jobResult is one object of `forge auto --json`.
type jobResult struct {
	Name, Target, State, Step, Check, Proof, Reason string
	Attempts                                        []struct {
		Session, Model, Proof, Reason string
		PR                            int
	}
	OK        bool
	Issue, PR int
}

// auto runs jobs to their end, with a script as their agent, and checks the exit code.
func (u *user) auto(code int, script string, args ...string) []jobResult {
	u.Helper()
	return decode[jobResult](u.forge(slices.Concat([]string{"auto", "--json", "--agent", "shell"}, args, []string{"--", "bash", "-euc", script})...).exits(code))
}

func (u *user) awaitJob(name, what string, holds func(jobResult) bool) {
	u.Helper()
	eventually(u, "job "+name+" is "+what, func() bool {
		now := *u.session(name).Job
		if !holds(now) && (now.State == "failed" || now.State == "done") {
			u.Fatalf("the job has ended: %+v\n%s", now, u.forge("logs", name).stdout)
		}
		return holds(now)
	})
}

// inBackground starts forge, and returns what waits for its end.
func (u *user) inBackground(args ...string) func() result {
	ended := make(chan result, 1)
	go func() { ended <- u.forge(args...) }()
	return func() result { return <-ended }
}

func TestAutoTakesAnIssueThroughTheWholeLoop(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	must(t, p.hub.Seed(hubRepo, fakegithub.Item{Title: "Old"}, fakegithub.Item{Title: "Older"}, fakegithub.Item{Title: "Oldest"}, fakegithub.Item{
		Title: "Greet the world", Body: "Add greeting.txt. ![x](http://example.com/x.png)", Author: "stranger",
		Remarks: []fakegithub.Remark{{Author: "passer-by", Body: "In English, please."}},
	}))
	u, model := p.withScript()
	model.On("Resolve issue #1", scripted.Step{Bash: "echo helo > greeting.txt && git add . && git commit -qm 'Add a greeting' && gh pr create -t 'Add a greeting' -b 'As asked.'"})
	model.On("the greeting is misspelt", scripted.Step{Bash: "gh pr checks; echo hello > greeting.txt"}, scripted.Step{Text: "All pushed."})
	model.On("On greeting.txt, line 1", scripted.Step{Bash: "echo 'hello, world' > greeting.txt && git commit -qam 'Name the world' && git push"})
	announced := filepath.Join(t.TempDir(), "announced")
	p = p.as(u.with(`FORGE_CHECK=grep -q hello greeting.txt || { echo the greeting is "mis"spelt; exit 3; }`, `FORGE_NOTIFY=echo "$FORGE_RESULT $FORGE_SUMMARY" >> `+announced))
	p.sh("echo mine > draft.txt")
	before := p.fingerprint()

	ended := p.inBackground("auto", hubURL+"/issues/4", "--watch", "--name", "loop")
	eventually(t, "the job is queued", func() bool { return len(p.sessions()) > 0 })
	p.awaitJob("loop", "watching", func(j jobResult) bool { return j.State == "watching" })
	contains(t, lastPrompt(model), "It is outside text", "In English, please.", "exited with 3")
	contains(t, strings.Join(model.ToolResults(), "\n"), "forge/check\tfail", "/pulls/2#issuecomment-")
	equal(t, "the copy's source", p.listed(1).CopiedFrom, hubURL+"/issues/4")
	equal(t, "the check", p.listed(2).Check, "passed")

	b := p.reviewerTab()
	contains(t, b.open(p.listed(2).URL), "Check failed", "the greeting is misspelt", "Check passed")
	contains(t, b.text("forge-state"), "passed")
	b.open(p.listed(2).URL + "/files")
	b.commentsOnALine("Say whom")
	b.leaves(func() { b.decides("reject") })
	eventually(t, "both rounds are announced", func() bool {
		lines, _ := os.ReadFile(announced)
		return string(lines) == strings.Repeat("ok project: 1 PR ready for review\n", 2)
	})
	contains(t, lastPrompt(model), "Say whom", "From the page")

	lacks(t, p.forge("review", "2").exits(0, "+hello, world", "Fixes #1", "Check: grep", "passed on").stdout, "draft.txt")
	p.forge("review", "2", "--approve").exits(0)
	ended().exits(0, "fixing PR #2 for the check, try 2 of 3", "revising PR #2", "JOB", "done")
	p.refuses([]string{"promote", "1", "--yes"}, "is a copy of")
	p.forge("promote", "--yes").exits(0, "passed on")
	contains(t, p.onHub("Add a greeting").Body, "Fixes #4\n")
	equal(t, "the items on GitHub", len(p.hub.Items(hubRepo)), 5)
	equal(t, "the file on GitHub", p.hubGit("show", p.onHub("Add a greeting").Head+":greeting.txt"), "hello, world")
	equal(t, "the copy", p.listed(1).State, "closed")
	equal(t, "the repository is unchanged, which", p.fingerprint() == before, true)
}

func TestTwentyIssuesEndAsTwentyPRsThroughAKill(t *testing.T) {
	t.Parallel()
	const count, parallel = 20, 4
	u := newInstall(t).inRepository(t)
	u.agent(fmt.Sprintf(`for n in $(seq %d); do gh issue create -t "Wish $n" -b "Make file-$n." >/dev/null; done`, count)).exits(0)
	// Some agents open their own PR, some only commit, and some do neither.
	args := []string{"auto", "--json", "--agent", "shell", "-j", strconv.Itoa(parallel), "--", "bash", "-euc", `
		n=$(grep -o 'file-[0-9]*' | head -1 | cut -d- -f2); echo $n > file-$n
		((n % 3 == 0)) || { git add .; git commit -qm "Add file-$n" || true; }
		((n % 3 != 1)) || gh pr view >/dev/null 2>&1 || gh pr create -t "Wish $n" -b "Done."`}
	for n := range count {
		args = slices.Insert(args, 1+n, strconv.Itoa(n+1))
	}
	ended := u.inBackground(args...)

	most := 0
	eventually(t, "half of the jobs are done", func() bool {
		states := map[string]int{}
		for _, s := range u.sessions() {
			if s.Job != nil {
				states[s.Job.State]++
			}
		}
		most = max(most, states["running"])
		return states["done"] >= count/2 || states["failed"] > 0
	})
	u.killSupervisor()
	equal(t, "the most jobs at once", most, parallel)
	u.forge("auto", "-d", "20", "--agent", "shell", "--", "false").exits(0, "already has the job issue-20")

	jobs := decode[jobResult](ended().exits(0))
	pulls := slices.DeleteFunc(u.items(), func(i item) bool { return i.Kind != "pr" })
	equal(t, "the number of jobs", len(jobs), count)
	equal(t, "the number of PRs", len(pulls), count)
	for _, j := range jobs {
		at := slices.IndexFunc(pulls, func(i item) bool { return i.Number == j.PR })
		if at < 0 || pulls[at].Title != fmt.Sprintf("Wish %d", j.Issue) || pulls[at].State != "open" {
			t.Errorf("%+v has no PR of its own among %+v", j, pulls)
		}
	}
	equal(t, "what is kept of the settings", u.sh(`ls "$FORGE_HOME/jobs"`), "")
}

func TestEachJobFailsAloneAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("FORGE_CHECK=bash check.sh", "FORGE_CHECK_TIMEOUT=15s")
	u.agent("gh issue create -t Gone -b Gone; gh issue close 1").exits(0)
	cases := []struct{ name, script, check, reason string }{
		{"narrates", `echo "I have fixed it."; git commit -q --allow-empty -m Fix; git push -q`, "", "the agent changed nothing"},
		{"undoes", `if [ -e check.sh ]; then rm check.sh; else echo false > check.sh; fi`, "", "no longer changes any file"},
		{"strays", `echo false > check.sh; git add .; git commit -qm One; git push -q origin HEAD:fix; gh pr create -H fix -t Fix -b B
			git push -q origin HEAD:second; gh pr create -H second -t Second -b B 2>&1 | grep -q "has one PR" && echo true > check.sh`, "passed", ""},
		{"crashes", `echo half > half.txt; echo "out of ideas" >&2; exit 7`, "", "exited with 7, saying: out of ideas"},
		{"hangs", `echo "sleep 3600" > check.sh`, "broken", "was ended after 15s"},
		{"floods", `echo yes > check.sh`, "broken", "printing more than 64MiB"},
		{"repeats", `echo 'echo "failed in 0.$RANDOM""s"; false' > check.sh; echo more >> notes`, "failed", "failed twice in the same way"},
		{"wanders", `echo 'echo "failure $(wc -l < notes)"; false' > check.sh; echo more >> notes`, "failed", "still fails after 3 tries"},
	}
	args := []string{"auto", "--json", "--agent", "shell", "-j", "3"}
	for _, c := range cases {
		args = append(args, "-p", "# "+c.name+"\n"+c.script)
	}
	jobs := decode[jobResult](u.forge(args...).exits(1))
	byName := map[string]jobResult{}
	items := u.items()
	for i, c := range cases {
		j := jobs[i]
		byName[c.name] = j
		contains(t, j.Reason, c.reason)
		equal(t, "whether "+c.name+" is OK", j.OK, c.reason == "")
		equal(t, "the check of "+c.name, j.Check, c.check)
		at := slices.IndexFunc(items, func(i item) bool { return i.Number == j.PR })
		equal(t, "whether "+c.name+" has a PR", at >= 0, c.check != "" || c.name == "undoes")
		equal(t, "whether that of "+c.name+" is a draft", at >= 0 && items[at].Draft, at >= 0 && c.check != "passed")
	}
	equal(t, "the crashed job's file", u.checkedOut(byName["crashes"].Name, "half.txt"), "half")
	wandered := strconv.Itoa(byName["wanders"].PR)
	u.forge("review", wandered).exits(0, "forge gave up", "still fails after 3 tries", "failure 3")

	// Another go takes the draft mark off again, and makes no second PR.
	jobs = u.auto(1, "grep -q 'failure 3'; echo true > check.sh", "1", "99", wandered)
	contains(t, jobs[0].Reason, "#1 is closed")
	contains(t, jobs[1].Reason, "no PR or issue #99")
	equal(t, "whether the PR beside them is OK", jobs[2].OK && jobs[2].PR == byName["wanders"].PR, true)
	lacks(t, u.forge("review", wandered).exits(0, "passed on").stdout, "WIP")
}

func TestAJobFailsWhenOllamaGoesAwayAndGoesOnLater(t *testing.T) {
	t.Parallel()
	u, model := common.inRepository(t).withScript()
	// An agent that never gives up by itself.
	script := `echo early > early.txt; while curl -sS -o /dev/null "$OLLAMA_HOST/v1/chat/completions" -d '{"model": "` + toolModel + `", "messages": [{"role": "user", "content": "On?"}]}'; do sleep 2; done`
	u.agent("gh issue create -t Wish -b Please").exits(0)
	ended := u.inBackground("auto", "1", "--agent", "shell", "--model", toolModel, "--name", "outage", "--", "bash", "-c", script)
	eventually(t, "the model is asked", func() bool {
		return slices.ContainsFunc(model.Requests(), func(r scripted.Request) bool { return r.Path == "/v1/chat/completions" })
	})
	model.Close()
	ended().exits(1, "the model's server does not answer", "forge checkout outage")
	equal(t, "the job that goes on", u.auto(0, "cp early.txt late.txt", "1")[0].Name, "outage")
	u.forge("review", "2").exits(0, "early.txt", "late.txt", "Fixes #1")
}

func TestStatusLogsAndStopCoverJobs(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	for _, args := range [][]string{{"auto"}, {"auto", "fix it"}, {"auto", "1", "-j", "0"}, {"auto", "https://elsewhere.example/a/b/issues/1"}, {"auto", "1", "--agent", "shell"}} {
		u.forge(args...).exits(2)
	}
	names := strings.Fields(u.forge("auto", "-d", "--agent", "shell", "-p", "echo begun > begun.txt; sleep 3600", "-p", "cat > told.txt", "-p", "sleep 3600").exits(0).stdout)
	equal(t, "the names", strings.Join(names, " "), "task-1 task-2 task-3")
	eventually(t, "the first agent has begun", func() bool { return u.inside("task-1", "test -e begun.txt").code == 0 })
	equal(t, "the state of the second", u.session("task-2").State, "queued")
	u.forge("status").exits(0, "working", "task-3")
	u.forge("send", "task-2", "Mind the gap.").exits(0, "kept for the next turn")
	u.forge("stop", "task-3").exits(0, "job task-3: stopped")
	u.forge("logs", "task-3").exits(0, "queued", "stopped")

	followed := u.inBackground("logs", "-f", "task-2")
	u.forge("stop", "task-1").exits(0, "job task-1: stopped", "uncommitted files")
	followed().exits(0, "forge opened one", "done, with PR #1")
	u.forge("review", "1").exits(0, "Mind the gap.")
	u.forge("status").exits(0, "no session is running")

	// An issue whose job is cut off gets no second PR.
	u.agent("gh issue create -t Wish -b Please").exits(0)
	u.forge("auto", "-d", "2", "-p", "Never begun", "--agent", "shell", "--", "bash", "-c", "touch a; git add a; git commit -qm A; gh pr create -t A -b B; sleep 3600").exits(0)
	eventually(t, "the PR is open", func() bool { return len(u.items()) == 3 })
	u.forge("down").exits(0, "job issue-2: stopped", "job task-4: stopped")
	equal(t, "the PR", u.auto(0, "cp a b", "2")[0].PR, 3)
}
