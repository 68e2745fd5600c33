package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestSetUpSSHEngine(t *testing.T) {
	t.Parallel()
	server := startSSHD(t, "HOME="+t.TempDir())
	link, agent := newCable(t, server.port), server.agent(t)
	i := newInstall(t)
	engine := "DOCKER_HOST=ssh://server" + strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	i.env = append(i.env, server.client(t, link.port, ""), agent, engine)

	t.Run("each failure to reach it is named", func(t *testing.T) {
		u := i.inRepository(t)
		// The supervisor that this starts has no agent of its own, so all that follows uses the agent of a later shell.
		u.with("SSH_AUTH_SOCK=").agent("true").exits(125, "server refused the login", "ssh-add")
		u.with("DOCKER_HOST=ssh://-oProxyCommand=id").agent("true").exits(125, "cannot use the engine address", "ssh://me@host")
		u.with("DOCKER_HOST=ssh://server"+u.dir+"/no.sock").agent("true").exits(125, "no container engine answers on server", "ssh server docker version")
	})
	setUpSuite(t, setUp{install: i, said: []string{"the engine at ssh://server"}, running: func(p promoter) {
		p.agentRuns("echo kept > /tmp/kept")
		link.cut()
		p.forge("shell", "--", "true").exits(1, "cannot reach server", "`ssh server` works")
		link.mend()
		equal(p, "the sandbox after a dropped link", p.agentRuns("git fetch -q; cat /tmp/kept"), "kept")
	}})
}
