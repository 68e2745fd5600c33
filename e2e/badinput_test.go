package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"forge/e2e/internal/scripted"
)

func TestUsageErrorsExitWithTwo(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	for args, phrase := range map[string]string{
		"stauts": "did you mean status", "fix the bug": "follows -p", "--no-such-flag": "--help", "--memory lots": "such as 4g",
		"--name 12": "not digits alone", "--name a/b": "cannot name", "review x": "not the number", "review": "--help", "-p -": "empty",
		"review 1 --approve --comment": "--help", "run": "needs a terminal", "stop --all x": "takes no session",
	} {
		u.forge(strings.Fields(args)...).exits(2, phrase)
	}
	equal(t, "sessions", len(u.sessions()), 0)
	u.forge("--version").exits(0, "forge version ")
}

func TestSettingsComeFromFlagsThenEnvironmentThenFiles(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	u.sh(`mkdir -p "$FORGE_HOME"; printf 'FORGE_AGENT_MEM_LIMIT=1g\r\nFORGE_AGNET=shell\r\n' > "$FORGE_HOME/config.env"; echo FORGE_AGENT_MEM_LIMIT=9g | tee .env > config.env`)
	lacks(t, u.forge("config").exits(0, " 1g ", "config.env, line 1", "did you mean FORGE_AGENT?").stdout, "9g")
	u.with("FORGE_AGENT_MEM_LIMIT=2g").forge("config").exits(0, " 2g ", "the environment")
	u.with("FORGE_PORT=http").forge("config").exits(1, `FORGE_PORT is "http" in the environment`)
}

func TestEachBadStartGetsOneMessageAndLeavesNothing(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t).with(noSpare)
	u.agent("true", "--name", "good").exits(0)
	eventually(t, "its sandbox is removed", func() bool { return u.docker("volume", "ls", "-q", "--filter", "label=forge.name=s-good") == "" })
	closed := closedPort(t)
	useless := startModels(t, []scripted.Model{{Name: "chat-only"}, {Name: "elsewhere", Tools: true, RemoteHost: "https://models.example"}})
	const noShell = "localhost/forge-test/no-shell"
	u.sh("tar -c README.md | docker import - " + noShell)
	defer u.docker("rmi", noShell)

	for _, c := range []struct {
		user          *user
		cause, remedy string
	}{
		{u.install.inFolder(t, "plain"), "not a git repository", "git init"},
		{u.with("DOCKER_HOST=unix://" + u.dir + "/none.sock"), "no container engine answers", "Start it"},
		{u.with(fmt.Sprintf("OLLAMA_HOST=127.0.0.1:%d", closed)), "Ollama does not answer", "ollama serve"},
		{u.with("OLLAMA_HOST=" + useless.URL()), "none of Ollama's models", "ollama pull"},
		{u.with("FORGE_AGENT_MODEL=absent"), "no model called absent", "ollama pull absent"},
		{u.with("FORGE_AGENT=nobody"), "no agent called", "claude, codex"},
		{u.with(fmt.Sprintf("FORGE_BASE_IMAGE=127.0.0.1:%d/base", closed)), "cannot pull", "FORGE_BASE_IMAGE"},
		{u.with("FORGE_BASE_IMAGE=" + noShell), "cannot build", "HTTPS_PROXY"},
	} {
		failed := c.user.forge("--name", "half-made", "-p", "Hello").exits(125, c.cause, c.remedy)
		equal(t, "standard output", failed.stdout, "")
		equal(t, "the times that the cause is given", strings.Count(failed.stderr, c.cause), 1)
	}
	// This one fails late, with the container already running.
	u.sh(`echo gone > gone.txt; git add .; git commit -qm Gone; blob=$(git rev-parse HEAD:gone.txt); rm -f .git/objects/${blob:0:2}/${blob:2}`)
	u.agent("true", "--name", "half-made").exits(125, "git")
	ours := "label=forge.name=s-half-made"
	eventually(t, "nothing is left", func() bool {
		return u.docker("ps", "-aq", "--filter", ours)+u.docker("volume", "ls", "-q", "--filter", ours) == ""
	})
	equal(t, "sessions", len(u.sessions()), 1)
	u.sh("git hash-object -w gone.txt")
	u.agent("cat gone.txt", "--name", "half-made").exits(0, "gone")

	_, port := listenOnLoopback(t)
	u.with(fmt.Sprintf("FORGE_PORT=%d", port)).forge("open", "--print").exits(1, "cannot serve the review page", "FORGE_PORT")
	u.forge("open", "--print").exits(0, "http://forge.localhost:")
}

func TestNoPermissionOnTheEnginesSocket(t *testing.T) {
	t.Parallel()
	// Root passes every permission, so it plays someone else, who needs a folder outside root's own.
	dir, err := os.MkdirTemp("/tmp", "e2e")
	must(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	socket := filepath.Join(dir, "docker.sock")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer func() { _ = listener.Close() }()
	u := &user{TB: t, dir: dir, env: common.env}
	u = u.with("HOME="+dir, "FORGE_HOME="+dir+"/state", "DOCKER_HOST=unix://"+socket)
	u.sh("chmod 777 . && chmod 0 docker.sock && cp " + program + " forge && chmod 755 forge")
	cmd := u.command("bash", "-c", "mkdir repo && cd repo && git init -q; ../forge --agent shell -- true; echo code $?; ../forge down")
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	output, _ := cmd.CombinedOutput()
	contains(t, string(output), "no permission to use the engine's socket", "usermod", "code 125")
}
