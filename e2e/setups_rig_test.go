package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/docker"
	"forge/pkg/sandbox/image"
)

// rigState installs the set-ups' programs, and returns the rig's folder.
var rigState = sync.OnceValues(func() (string, error) {
	up := exec.Command("./up", "setups")
	up.Stderr = os.Stderr
	printed, err := up.Output()
	return strings.TrimSpace(strings.TrimPrefix(string(printed), "export E2E_RIG=")), err
})

// serverFolder is one that a server of another user can reach, which scratch is not.
func serverFolder(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "e2e-server")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

// serve runs one of the servers of e2e/rig/serve until the test ends, and waits until it is ready.
func serve(t testing.TB, kind, dir string, ready func() bool) {
	t.Helper()
	state, err := rigState()
	must(t, err)
	cmd := exec.Command("rig/serve", kind, state, dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	runServer(t, kind, cmd, ready)
}

// runServer is serve for any script that runs until its input ends.
func runServer(t testing.TB, name string, cmd *exec.Cmd, ready func() bool) {
	t.Helper()
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	input, err := cmd.StdinPipe()
	must(t, errors.Join(err, cmd.Start()))
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	t.Cleanup(func() {
		err := errors.Join(input.Close(), <-ended)
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, log.String()[max(0, log.Len()-2000):])
		}
		must(t, err)
	})
	eventually(t, name+" answers", func() bool {
		if len(ended) > 0 {
			t.Fatalf("%s did not start", name)
		}
		return ready()
	})
}

// onOwnEngine starts an engine, and returns an install that uses it. The engine is given the images that take
// downloads, and more. It builds the last layer of each itself.
func onOwnEngine(t testing.TB, kind string, more ...string) *install {
	t.Helper()
	dir, u := serverFolder(t), common.inFolder(t, "images")
	host := "unix://" + filepath.Join(dir, "engine.sock")
	serve(t, kind, dir, func() bool { return u.run("docker", "--host", host, "version").code == 0 })
	tools := toolsImage(t, os.Getenv("DOCKER_HOST"))
	images := strings.Join(append(more, tools, os.Getenv("FORGE_BASE_IMAGE"), os.Getenv("FORGE_FORGEJO_IMAGE")), " ")
	u.sh(fmt.Sprintf(`layers() { docker "$@" image inspect --format '{{.RootFS.Layers}}' %[1]s; }
		[ "$(layers)" = "$(layers --host %[2]s)" ] || docker save %[1]s | docker --host %[2]s load --quiet`, images, host))
	u.docker("--host", host, "tag", tools, toolsImage(t, host))
	made := newInstall(t)
	made.env = append(made.env, "DOCKER_HOST="+host)
	return made
}

// toolsImage returns forge's name for the sandbox's tools on an engine. It follows from the base's id, which differs between image stores.
func toolsImage(t testing.TB, host string) string {
	t.Helper()
	engine, err := docker.Connect(t.Context(), model.Endpoint{Host: host}, "")
	must(t, err)
	defer func() { must(t, engine.Close()) }()
	options := model.ImageOptions{BaseImage: os.Getenv("FORGE_BASE_IMAGE"), ForgeImage: os.Getenv("FORGE_FORGEJO_IMAGE")}
	names, err := image.NewBuilder(engine, t.TempDir()).Current(t.Context(), options, []model.AgentInstall{{Name: "shell"}})
	must(t, err)
	return names[slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, sandbox.ImagePrefix+"tools:") })]
}

// sshd is a real one on loopback. Its logins get env, and nothing of this machine's root.
type sshd struct {
	dir  string
	port int
}

func startSSHD(t testing.TB, env ...string) sshd {
	t.Helper()
	port := closedPort(t)
	s, u := sshd{dir: serverFolder(t), port: port}, common.inFolder(t, "keys")
	_, err := rigState()
	must(t, err)
	u.sh("cd " + s.dir + "; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done; echo \"server $(cat host.pub)\" > known_hosts")
	// It allows all that a careless one would, so that only forge stands in the way.
	must(t, os.WriteFile(filepath.Join(s.dir, "sshd_config"), fmt.Appendf(nil, `ListenAddress 127.0.0.1:%d
		HostKey %[2]s/host
		AuthorizedKeysFile %[2]s/user.pub
		PidFile none
		StrictModes no
		AuthenticationMethods publickey
		PermitUserRC no
		AcceptEnv GH_* *GITHUB*
		SetEnv "%[3]s"
		`, port, s.dir, strings.Join(env, `" "`)), 0o600))
	serve(t, "sshd", s.dir, func() bool { return u.run("bash", "-c", fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", port)).code == 0 })
	return s
}

// client returns a PATH whose ssh is the real one, with a config in which the host "server" is at port.
// ssh takes its own config from the account's home folder, whatever HOME says.
func (s sshd) client(t testing.TB, port int, settings string) string {
	t.Helper()
	dir, err := os.MkdirTemp(s.dir, "client")
	must(t, err)
	ssh, err := exec.LookPath("ssh")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil, `%s
		Host *
		HostName 127.0.0.1
		Port %d
		HostKeyAlias server
		UserKnownHostsFile %[3]s/known_hosts
		GlobalKnownHostsFile /dev/null
		StrictHostKeyChecking yes
		KexAlgorithms curve25519-sha256
		IdentityFile %[3]s/missing
		`, settings, port, s.dir), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "ssh"), fmt.Appendf(nil, "#!/bin/sh\nexec %s -F %s/config \"$@\"\n", ssh, dir), 0o700))
	return "PATH=" + dir + ":" + os.Getenv("PATH")
}

// agent starts a key agent that holds the only key which the sshd accepts, and returns its variable.
func (s sshd) agent(t testing.TB) string {
	t.Helper()
	u := common.inFolder(t, "agent")
	socket := filepath.Join(u.dir, "sock")
	agent := u.command("ssh-agent", "-D", "-a", socket)
	must(t, agent.Start())
	t.Cleanup(func() { _, _ = agent.Process.Kill(), agent.Wait() })
	u = u.with("SSH_AUTH_SOCK=" + socket)
	eventually(t, "the agent has the key", func() bool { return u.run("ssh-add", filepath.Join(s.dir, "user")).code == 0 })
	return "SSH_AUTH_SOCK=" + socket
}

// cable is the network between two machines: a port that leads to another, and that a test can cut.
type cable struct {
	port int

	mu    sync.Mutex
	down  bool
	conns []net.Conn
	// asleep loses all that is sent, and closes nothing.
	asleep atomic.Bool
}

func newCable(t testing.TB, to int) *cable {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cable{port: listener.Addr().(*net.TCPAddr).Port}
	t.Cleanup(func() {
		must(t, listener.Close())
		c.cut()
	})
	go acceptEach(listener, func(near net.Conn) { c.join(near, to) })
	return c
}

func (c *cable) join(near net.Conn, to int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down {
		_ = near.Close()
		return
	}
	far, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", to))
	if err != nil {
		_ = near.Close()
		return
	}
	c.conns = append(c.conns, near, far)
	carry := func(to, from net.Conn) {
		for chunk := make([]byte, 32<<10); ; {
			n, err := from.Read(chunk)
			if c.asleep.Load() {
				return
			}
			if _, writeErr := to.Write(chunk[:n]); err != nil || writeErr != nil {
				_ = to.Close()
				return
			}
		}
	}
	go carry(near, far)
	go carry(far, near)
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	c.down, c.conns = true, nil
}

func (c *cable) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = false
	c.asleep.Store(false)
}
