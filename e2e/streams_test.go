package e2e

import (
	"testing"
)

func TestInputReachesATaskAndEndsForADetachedCommand(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	equal(t, "bytes read", u.typing("data").forge("--agent", "shell", "-p", "wc -c").exits(0).out(), "4")
	u.forge("attach", u.agent("cat; exit 6", "-d").exits(0).out()).exits(6)
}

func TestAScriptGetsTheAgentsCodeWhoeverWatches(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	task := u.atTerminal("--agent", "shell", "--name", "watched", "-p", "until [ -e /tmp/go ]; do echo tick; sleep 0.1; done; exit 9").shows("tick")
	u.atTerminal("attach").shows("Ctrl-C leaves").shows("tick").types("\x03").shows("detached").exits(130)
	u.inside("watched", "touch /tmp/go") // The session may end before this has.
	task.shows("exited with 9").exits(9)
}

func TestAClosedPipeStopsTheSessionAndAClosedShellItsCommand(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.run("bash", "-o", "pipefail", "-c", program+" --agent shell --name talker -- yes | head -1").exits(141, "was stopped")
	name := u.idle()
	u.sh("yes | " + program + " shell " + name + " -- sh -c 'echo begun; exec sleep 777' > ../out & until [ -s ../out ]; do sleep 0.1; done; sleep 1; kill $!")
	eventually(t, "the command ends", func() bool { return u.inside(name, "pgrep -fx 'sleep 777'").code == 1 })
}

func TestDownStopsAnAttachedSessionWhicheverEngineTheShellNames(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	attached := u.atTerminal("--agent", "shell", "-p", "echo ready; sleep 600").shows("ready")
	u.with("DOCKER_HOST=unix://"+u.dir+"/none.sock").forge("down").exits(0, "was stopped")
	attached.shows("was stopped").exits(143)
}

func TestClaudeComesBackFromCtrlZ(t *testing.T) {
	t.Parallel()
	u, _ := common.inRepository(t).withScript()
	u.atTerminal("--name", "sleeper").shows("bypass permissions on").types("\x1a").shows("suspended").shows("bypass permissions on").types("\x1d").exits(0)
	u.forge("stop", "sleeper").exits(0)
}
