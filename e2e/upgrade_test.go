package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

// These share an install, whose supervisor each replaces.
func TestANewerForgeReplacesTheSupervisor(t *testing.T) {
	t.Parallel()
	shared := newInstall(t)
	t.Run("and keeps its sessions", func(t *testing.T) { testUpgradeKeepsSessions(t, shared.inRepository(t)) })
	t.Run("and gives no budget back", func(t *testing.T) { testUpgradeKeepsTheBudget(shared.inRepository(t)) })
	t.Run("and output that is lost is never a success", func(t *testing.T) { testUpgradeReportsLostOutput(t, shared.inRepository(t)) })
}

// upgrades runs `forge status` with a copy of the program that is newer than any before it.
func (u *user) upgrades() result {
	u.Helper()
	const starts = `grep -c msg=listening "$FORGE_HOME/supervisor.log"`
	before := u.sh(starts)
	newer := u.install.home + "/newer-than-" + before
	u.sh("cp " + program + " " + newer)
	status := u.run(newer, "status").exits(0)
	equal(u, "supervisors started by the newer forge", u.sh("echo $(($("+starts+") - "+before+"))"), "1")
	return status
}

func testUpgradeKeepsSessions(t *testing.T, u *user) {
	s := u.atTerminal("--agent", "shell").shows("$").types("kept=still-here\n").shows("$")
	u.upgrades().exits(0, "running")
	equal(t, "supervisors started", u.sh(`grep -c msg=listening "$FORGE_HOME/supervisor.log"`), "2")
	s.shows("$").types("git fetch && echo $kept\n").shows("still-here").types("exit 5\n").exits(5)
	equal(t, "supervisors started", u.sh(`grep -c msg=listening "$FORGE_HOME/supervisor.log"`), "2")
}

func testUpgradeKeepsTheBudget(u *user) {
	name := u.idle("--model", toolModel, "--max-requests", "2")
	u.inside(name, askModel+"ask; ask").exits(0)
	u.upgrades()
	u.inside(name, askModel+"ask")
	u.forge("attach", name).exits(124, "limit of 2 model requests")
}

func testUpgradeReportsLostOutput(t *testing.T, u *user) {
	var stderr strings.Builder
	cmd := u.command(program, "--agent", "shell", "--name", "flood", "--", "head", "-c", "50M", "/dev/zero")
	cmd.Stderr = &stderr
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	reader := bufio.NewReader(output)
	_, err = reader.Peek(1)
	must(t, err)
	u.upgrades()
	eventually(t, "the agent ends", func() bool { return u.session("flood").State == "exited" })
	_, _ = io.Copy(io.Discard, reader)
	_ = cmd.Wait()
	result{t: t, code: cmd.ProcessState.ExitCode(), stderr: stderr.String()}.exits(1, "did not arrive")
}
