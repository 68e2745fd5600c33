package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestShellPassesStreamsAndExitCode(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	input := strings.Repeat("line \x00\x1b]52;c;AA\x07\xff\r\n", 200000)
	ran := u.typing(input).agent("cat; echo to-stderr >&2; exit 42").exits(42, "to-stderr", "exited with 42")
	equal(t, "the output is the input, which", ran.stdout == input, true)
	u.forge("--agent", "shell", "--", "no-such-program").exits(127, "not found")
	equal(t, "a task's output", u.typing("git branch --show-current").forge("--agent", "shell", "--name", "piped", "-p", "-").exits(0).out(), "agent/piped")
}

func TestWorkLeftBehindIsSavedAndTheRepositoryIsUntouched(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh("echo mine >> README.md; git stash -q; echo staged > staged.txt; git add staged.txt; echo '*.log' > .gitignore")
	before := u.fingerprint()
	u.agent(`echo 1 > committed.txt; git add committed.txt; git commit -qm Unpushed committed.txt
		echo stashed >> README.md; git stash -q -- README.md; echo 3 > untracked.txt; echo 4 > ignored.log
		git init -q app; echo 5 > app/inner.txt; exit 7`, "--name", "leaver").
		exits(7, "1 unpushed commit, 1 stash, uncommitted files", "forge checkout leaver")
	equal(t, "the repository is unchanged, which", u.fingerprint() == before, true)
	ended := u.session("leaver")
	equal(t, "the session", fmt.Sprint(ended.State, " ", *ended.ExitCode, " ", ended.Unpushed), "exited 7 true")
	box := "label=forge.name=" + u.boxOf("leaver")
	eventually(t, "the sandbox is removed", func() bool { return u.docker("volume", "ls", "-q", "--filter", box) == "" })

	u.forge("resume", "leaver", "--", "bash", "-c", "git status --short; git stash list; git log --format=%s").exits(0, "?? untracked.txt", "stash@{0}", "Unpushed")
	equal(t, "the branch", u.forge("checkout", "leav").exits(0, "forge/leaver-stash").out(), "forge/leaver")
	equal(t, "its files", u.sh("git ls-tree -r --name-only forge/leaver | xargs"), ".gitignore README.md app/inner.txt committed.txt staged.txt untracked.txt")
	contains(t, u.sh("git show $(git branch --list 'forge/leaver-stash*' --format='%(refname)'):README.md"), "stashed")
	equal(t, "the current branch", u.sh("git branch --show-current"), "main")
}

func TestStopEndsEveryProcessAndSavesTheWork(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent(`echo work > work.txt; trap '' TERM HUP; setsid sleep 3600 & touch /tmp/ready; wait`, "-d", "--name", "stubborn").exits(0)
	u.inside("stubborn", "until [ -e /tmp/ready ]; do sleep 0.05; done").exits(0)
	running := u.session("stubborn")
	equal(t, "the session", [3]string{running.State, running.Agent, running.Branch}, [3]string{"running", "shell", "agent/stubborn"})
	u.forge("status").exits(0, "stubborn", "agent/stubborn")
	u.agent("true", "--name", "stubborn").exits(125, "already a session called stubborn")

	u.forge("stop").exits(0, "stubborn was stopped", "uncommitted files")
	equal(t, "containers left", u.docker("ps", "-aq", "--filter", "id="+running.Container), "")
	equal(t, "the state", u.session("stubborn").State, "stopped")
	lacks(t, u.forge("status").exits(0).stdout, "stubborn")
	u.inside("stubborn", "true").exits(1, "forge resume stubborn")
	u.forge("checkout", "stubborn").exits(0)
	equal(t, "the work", u.sh("git show forge/stubborn:work.txt"), "work")
}

func TestAttachGivesTheOutputOfADetachedTask(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	name := u.agent("echo the-answer; exit 3", "-d").exits(0).out()
	eventually(t, "it ends", func() bool { return u.session(name).State == "exited" })
	equal(t, "the output", u.forge("attach").exits(3).out(), "the-answer")
}

func TestTenAtOnceAsTheVeryFirstRun(t *testing.T) {
	u := newInstall(t).inRepository(t)
	results := make([]result, 10)
	var racing sync.WaitGroup
	for i := range results {
		racing.Go(func() {
			results[i] = u.agent(fmt.Sprintf("echo %d > n; git add n; git commit -qm N; gh pr create --title 'PR %[1]d' --body B", i))
		})
	}
	racing.Wait()
	introductions := 0
	for _, r := range results {
		introductions += strings.Count(r.exits(0, "/pulls/").stderr, "the engine at ")
	}
	equal(t, "the number of PRs", len(u.items()), 10)
	equal(t, "supervisors started", u.sh(`grep -c msg=listening "$FORGE_HOME/supervisor.log"`), "1")
	equal(t, "someone was told whether the engine is rootless, which", introductions > 0, true)
	lacks(t, u.agent("true").exits(0).stderr, "rootless")
}

func TestDownKeepsEverythingUntilItIsPurged(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	name := u.agent("sleep 3600", "-d").exits(0).out()
	u.inside(name, "git commit -qm Empty --allow-empty; gh pr create --title Kept --body B; echo loose > loose.txt").exits(0)
	ours := "label=forge.install=" + u.installID(name)

	u.forge("down").exits(0, "was stopped")
	equal(t, "containers left", u.docker("ps", "-aq", "--filter", ours), "")
	u.sh(`test ! -e "$FORGE_HOME/run/forge.sock"`)
	equal(t, "the PR after a restart", u.items()[0].Title, "Kept")

	u.forge("down", "--purge").exits(1, "--yes", "Kept", name)
	u.atTerminal("down", "--purge").shows("Kept").shows("[y/N]").types("n\n").exits(1)
	equal(t, "PRs after a refusal", len(u.items()), 1)
	u.atTerminal("down", "--purge").shows("[y/N]").types("y\n").exits(0)
	equal(t, "what is left", u.docker("ps", "-aq", "--filter", ours)+u.docker("volume", "ls", "-q", "--filter", ours), "")
	equal(t, "PRs after a purge", len(u.items()), 0)
	u.agent("true").exits(0)
}

func TestASessionThatChangesNothingSavesNothingWhateverElseTheForgeHas(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("git commit -q --allow-empty -m Other; git push -q").exits(0, "forge checkout")
	u.agent("true").exits(0, "nothing changed")
}

func TestAResumedSessionPrintsOnlyItsOwnOutput(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	name := u.agent("echo earlier", "-d").exits(0).out()
	eventually(t, "it ends", func() bool { return u.session(name).State == "exited" })
	equal(t, "the output", u.forge("resume", name, "--", "echo", "later").exits(0).stdout, "later\n")
}
