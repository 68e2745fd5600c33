package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// releasedCommit is the release whose stored data every later one must open.
const releasedCommit = "42cbd76"

// buildReleased builds that release from this repository's history. Without --git-dir, git refuses another user's clone.
func buildReleased(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "v")
	must(t, err)
	build := exec.Command("bash", "-euc", `set -o pipefail; git --git-dir ../.git archive "$1" | tar -xC "$0"; cd "$0"; go build -o released ./cmd/forge`, dir, releasedCommit)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build %s, which a shallow clone lacks: %v\n%s", releasedCommit, err, output)
	}
	return filepath.Join(dir, "released")
}

const talkingAgent = `version = 1
command = ["bash", "-euc"]
models = []
state = [".talk"]
`

func TestWhatTheReleaseStoredAndLeftRunningOpensWhole(t *testing.T) {
	t.Parallel()
	released := buildReleased(t)
	p := newPromoter(t)
	own := newInstall(t)
	p.install, p.env = own, append(p.env, own.env...)
	u := p.user
	writeFiles(t, own.home, map[string]string{"forge/agents/talker.toml": talkingAgent})
	old := func(args ...string) result {
		t.Helper()
		return u.run(released, args...).exits(0)
	}
	script := func(name, script string, flags ...string) {
		t.Helper()
		old(append(append([]string{"--agent", "shell", "--name", name}, flags...), "--", "bash", "-euc", script)...)
	}
	old("config", "set", "--local", "FORGE_TIMEOUT", "77h")
	script("proposer", proposeChange+"; gh pr comment 1 --body 'A remark'; gh issue create --title 'An idea' --body 'Its text'")
	old("review", "1")
	old("review", "1", "--approve")
	old("--agent", "talker", "--name", "ended", "--", `echo quince > ~/.talk; git switch -qc side; echo side > side; git add .; git commit -qm Side
		git switch -q -; echo stashed > README.md; git stash -q; echo staged > work; git add work; echo loose > work`)
	script("reset", "sleep 3600", "-d")
	old("shell", "reset", "--", "bash", "-c", "echo dropped > dropped; git add .; git commit -qm Dropped")
	old("checkout", "reset")
	old("shell", "reset", "--", "git", "reset", "-q", "--hard", "origin/main")
	old("stop", "reset")
	script("running", "echo before > work; until [ -e /tmp/go ]; do sleep 0.1; done; echo after >> work; git add .; git commit -qm Late; exit 7", "-d")
	old("checkout", "running")
	old("auto", "-d", "--agent", "shell", "-p", "until [ -e /tmp/go ]; do sleep 0.1; done; echo done > job.txt")
	var job string
	eventually(t, "the job's agent runs", func() bool {
		for _, s := range decode[session](old("status", "--json")) {
			if s.Job != nil && s.Container != "" {
				job = s.Name
			}
		}
		return job != "" && u.run(released, "shell", job, "--", "true").code == 0
	})

	u.upgrades().exits(0, "running", job)
	u.inboxIs("promote 1", "review 2")
	contains(t, u.forge("config").exits(0).stdout, "77h")
	u.forge("review", "1").exits(0, "A remark", "Proposed")
	u.forge("review", "2").exits(0, "An idea", "Its text")
	u.forge("logs", "proposer").exits(0, "push")
	equal(t, "the basis of the promotion", p.promotes("1").Basis, "approved")

	resumed := u.forge("resume", "ended", "--", "cat ~/.talk work; git show :work side:side stash:README.md").exits(0)
	equal(t, "the ended session", resumed.out(), "quince\nloose\nstaged\nside\nstashed")

	contains(t, u.unpromoted("reset"), "its work is not promoted")
	branch := u.forge("checkout", "reset", "--at", u.checkpoints("reset")[0].ID).exits(0).out()
	equal(t, "the work before the reset", u.sh("git show "+branch+":dropped"), "dropped")

	u.saves("running", "echo more > more")
	u.inside("running", "touch /tmp/go")
	u.forge("attach", "running").exits(7)
	equal(t, "the running session", u.resumeWith("running", "cat work more").exits(0).out(), "before\nafter\nmore")
	u.inside(job, "touch /tmp/go")
	u.awaitJob(job, "done", func(j jobResult) bool { return j.State == "done" })
	equal(t, "the job's work", u.checkedOut("3", "job.txt"), "done")

	// What the release stored outlives the engine too.
	id := u.installID(u.idle())
	u.forge("down").exits(0)
	u.docker(append([]string{"volume", "rm"}, strings.Fields(u.docker("volume", "ls", "-q", "--filter", "label=forge.install="+id))...)...)
	u.forge("review", "2").exits(0, "An idea", "Its text")
	equal(t, "the ended session's work", u.checkedOut("ended", "work"), "loose")
}
