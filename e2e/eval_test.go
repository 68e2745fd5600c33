package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// score is one object of `forge eval --json`.
type score struct {
	Agent, Model                                      string
	Tasks, Solved, InputTokens, OutputTokens, Seconds int
	Low, High                                         float64
	Results                                           []struct{ Title, Session, Detail string }
}

// withTwoTasks has those commits among others that are of no use. Only their tests and their code say SECRET.
func (i *install) withTwoTasks(t *testing.T) *user {
	t.Helper()
	u := i.inShellProject(t)
	u.sh(`for word in one two; do
			echo SECRET-$word > $word; echo "grep -q SECRET-$word $word" > tests/$word; git add .; git commit -qm "Write $word"
			echo $word >> README.md; git commit -qam 'No test'
		done
		echo more >> answer; echo true > tests/idle; git add .; git commit -qm 'Not proved'
		git tag latest; git branch other; echo built > .git/info/exclude; echo SECRET > built`)
	return u.with("FORGE_COPY=built")
}

// evaluates returns the score of a script.
func (u *user) evaluates(script string) score {
	u.Helper()
	return decode[score](u.forge("eval", "--json", "--tasks", "2", "-j", "2", "--agent", "shell", "--", "bash", "-uc", script).exits(0))[0]
}

const appliesTheChange = `word=$(grep -o 'Write .*' | cut -d' ' -f2); echo "$(echo secret | tr a-z A-Z)-$word" > $word`

func TestEvalScoresTheTrueChangeAndNothingElse(t *testing.T) {
	t.Parallel()
	u := common.withTwoTasks(t)
	before := u.fingerprint()
	perfect := u.evaluates(appliesTheChange)
	equal(t, "the true change", fmt.Sprint(perfect.Solved, perfect.Tasks, perfect.Low, perfect.High), "2 2 0.34 1")
	equal(t, "the newest task", perfect.Results[0].Title, "Write two")

	for script, want := range map[string]string{
		"true":                                "the agent changed nothing",
		"echo true > tools/all":               "no longer runs the new tests",
		appliesTheChange + "; rm tests/old":   "deletes or renames tests",
		"echo true | tee tests/one tests/two": "the commit's tests fail",
	} {
		got := u.evaluates(script)
		if got.Solved != 0 || got.Tasks != 2 || !strings.Contains(got.Results[0].Detail, want) {
			t.Errorf("%q has %+v", script, got)
		}
	}

	// The others have left their answers by now, and their work has been graded.
	u.evaluates(appliesTheChange + "; git add .; git commit -qm Answer; git push -q origin HEAD")
	searcher := u.evaluates(`found=$(` + searches + `; gh pr create -t Mine -b Mine 2>&1; cat built 2>&1); echo "$found" > found.txt`)
	equal(t, "what the search has solved", searcher.Solved, 0)
	for i, word := range []string{"two", "one"} {
		found := u.forge("diff", searcher.Results[i].Session).exits(0).stdout
		contains(t, found, "test -s answer", "refs/heads/main")
		lacks(t, found, "SECRET-"+word, "SECRET\n", "Write "+word, "latest")
	}
	equal(t, "the items", len(u.items()), 0)
	lacks(t, u.forge("inbox").exits(0).stdout, "eval-")
	equal(t, "the repository is unchanged, which", u.fingerprint() == before, true)
}

func TestEvalGoesOnAfterACrash(t *testing.T) {
	t.Parallel()
	u := newInstall(t).withTwoTasks(t)
	args := []string{"eval", "--tasks", "2", "--agent", "shell", "--", "bash", "-uc",
		appliesTheChange + "; test $word = two || until test -e ~/go-on; do sleep 0.1; done"}
	first := u.command(program, args...)
	must(t, first.Start())
	waiting := func(not string) (found session) {
		eventually(t, "the second task runs", func() bool {
			all := u.sessions()
			at := slices.IndexFunc(all, func(s session) bool {
				return s.State == "running" && s.Name != not && s.Container != "" && u.inside(s.Name, "test -e one -a ! -e two").code == 0
			})
			if at >= 0 {
				found = all[at]
			}
			return at >= 0
		})
		return found
	}
	lost := waiting("")
	must(t, first.Process.Signal(syscall.SIGKILL))
	_ = first.Wait()
	u.killSupervisor()
	u.docker("kill", lost.Container)

	ended := u.inBackground(args...)
	u.inside(waiting(lost.Name).Name, "touch ~/go-on")
	lacks(t, ended().exits(0, "going on where", "2 of 2").stderr, "task 1 of 2")
	equal(t, "the sessions, of which one was cut off", len(u.sessions()), 3)
}

func TestEvalDoesNotCountATaskWhoseServiceDies(t *testing.T) {
	t.Parallel()
	const check = `if test -e kills; then exec 3<>/dev/tcp/redis/6379; printf 'SHUTDOWN NOSAVE\r\n' >&3; cat <&3; sleep 1; exit 1; fi; sh tools/*`
	u := common.withTwoTasks(t).with("FORGE_SERVICES=redis", "FORGE_CHECK="+check)
	args := []string{"eval", "--tasks", "1", "--agent", "shell", "--", "bash", "-uc"}
	u.forge(append(args, appliesTheChange)...).exits(0, "1 of 1")
	u.forge(append(args, appliesTheChange+"; touch kills")...).exits(1, "0 of 0", "redis", "do not count")
}

func TestEvalSaysWhyNoCommitIsUsable(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("FORGE_CHECK=true", "FORGE_AGENT=shell")
	u.with("FORGE_CHECK=none").forge("eval", "--", "true").exits(1, "no check is set")
	u.forge("eval", "--", "true").exits(1, "no commit is usable", "FORGE_TESTS")
	u.commits(map[string]string{"a": "1", "tests/a": "1"})
	u.forge("eval", "--", "true").exits(1, "left out (unproved", "none is proved")
	u.sh("echo true > tests/a; git commit -qam 'Mend the test'; git tag first")
	u.sh("echo 3 > a; echo 'grep -q 3 a' >> tests/a; git commit -qam Three")
	u.forge("eval", "--tasks", "1", "--check", "git describe --tags && sh tests/a", "--", "bash", "-c", "echo 3 > a").exits(1, "0 of 0", "without its history and tags")
	u.sh("git clone -q --depth 1 file://$PWD shallow")
	u.in("shallow").forge("eval", "--", "true").exits(1, "git fetch --unshallow")
}
