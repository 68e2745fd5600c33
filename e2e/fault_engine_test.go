package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// mortalEngine is an engine that a test may kill. It is a dockerd of the test's own where one can run.
// Elsewhere it is a relay to the usual engine, which is never harmed.
type mortalEngine struct {
	t      testing.TB
	dir    string
	keeper *engineKeeper
	relay  *engineRelay
}

func newMortalEngine(t testing.TB) *mortalEngine {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "d")
	must(t, err)
	e := &mortalEngine{t: t, dir: dir}
	u := common.inRepository(t).with(daemonsPath())
	if os.Getenv("E2E_RELAY") != "" || u.run("sh", "-c", "command -v dockerd && "+ownNamespaces+" true").code != 0 {
		t.Log("no dockerd of the test's own can run here, so the engine dies by a relay that is cut, and by killing the install's containers")
		e.relay = &engineRelay{}
		t.Cleanup(func() { e.relay.cut() })
		e.revive()
		return e
	}
	// An image has another id in the other store, and forge would build its own anew.
	inContainerd := strings.Contains(u.docker("info", "--format", "{{.DriverStatus}}"), "containerd.snapshotter")
	writeFiles(t, dir, map[string]string{"daemon.json": fmt.Sprintf(`{"features": {"containerd-snapshotter": %t}}`, inContainerd)})
	t.Cleanup(func() {
		// Only the engine itself removes its containers' control groups.
		u.with("DOCKER_HOST="+e.host()).run("sh", "-c", "docker ps -aq | xargs -r docker rm -f")
		e.keeper.end()
	})
	e.revive()
	name := u.idle()
	images := []string{u.imageOf(name), u.docker("inspect", "--format", "{{.Config.Image}}", u.forgeContainer(name))}
	u.forge("stop", name).exits(0)
	u.sh("docker save $FORGE_BASE_IMAGE $FORGE_FORGEJO_IMAGE " + strings.Join(images, " ") + " | docker --host " + e.host() + " load")
	return e
}

// daemonsPath finds the usual engine's dockerd and containerd first, if the rig has started that.
func daemonsPath() string {
	return "PATH=" + strings.TrimPrefix(os.Getenv("E2E_DOCKER_DAEMONS")+":"+os.Getenv("PATH"), ":")
}

func (e *mortalEngine) host() string { return "unix://" + filepath.Join(e.dir, "docker.sock") }

func (e *mortalEngine) newInstall(t testing.TB) *install {
	t.Helper()
	made := newInstall(t)
	made.env = append(made.env, "DOCKER_HOST="+e.host())
	return made
}

// kill ends the engine's own process. Its containers die when it comes back, as they do with Docker.
func (e *mortalEngine) kill(u *user, label string) {
	if e.relay == nil {
		must(u, e.keeper.order("kill"))
		return
	}
	e.relay.cut()
	u.with("DOCKER_HOST="+os.Getenv("DOCKER_HOST")).run("sh", "-c", "docker kill $(docker ps -q --filter "+label+")")
}

// cutPower ends the engine and all that it runs at one stroke.
func (e *mortalEngine) cutPower(u *user, label string) {
	if e.relay != nil {
		e.kill(u, label)
		return
	}
	e.keeper.end()
	e.keeper = nil
}

func (e *mortalEngine) revive() {
	if e.relay != nil {
		must(e.t, e.relay.listen(strings.TrimPrefix(e.host(), "unix://")))
		return
	}
	if e.keeper == nil {
		e.keeper = startEngineKeeper(e.t, e.dir)
	}
	must(e.t, e.keeper.order("start"))
	eventually(e.t, "the engine answers", func() bool {
		return exec.Command("docker", "--host", e.host(), "--config", e.dir, "version").Run() == nil
	})
}

// ownNamespaces keeps a dockerd from the machine's bridge and containerd, and ends its processes and mounts with their first process.
const ownNamespaces = "unshare --net --mount --pid --fork --mount-proc"

// engineKeeper is that first process. It ends with its input, so not even a test that crashes leaves an engine behind.
type engineKeeper struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
}

const keeperScript = `mount -t tmpfs tmpfs /run
	while read -r order; do
		if [ "$order" = kill ]; then
			kill -KILL $!; wait $!
		else
			rm -f docker.pid docker.sock
			dockerd --host "unix://$PWD/docker.sock" --config-file daemon.json --pidfile "$PWD/docker.pid" --data-root "$PWD/data" --exec-root /run/engine \
				--exec-opt native.cgroupdriver=cgroupfs --bridge=none --iptables=false --ip-forward=false --ip-masq=false < /dev/null >> dockerd.log 2>&1 &
		fi
		echo done
	done`

func startEngineKeeper(t testing.TB, dir string) *engineKeeper {
	cmd := exec.Command("sh", "-c", "exec "+ownNamespaces+` bash -c "$0"`, keeperScript)
	cmd.Dir, cmd.Env = dir, []string{daemonsPath(), "HOME=" + dir}
	orders, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	return &engineKeeper{cmd, orders, bufio.NewReader(answers)}
}

func (k *engineKeeper) order(word string) error {
	_, err := io.WriteString(k.orders, word+"\n")
	if err == nil {
		_, err = k.answers.ReadString('\n')
	}
	return err
}

func (k *engineKeeper) end() {
	if k != nil {
		_, _ = k.orders.Close(), k.cmd.Wait()
	}
}

// engineRelay passes a socket's connections to the engine at DOCKER_HOST.
type engineRelay struct {
	// stalls matches the requests that get no answer until recovered is set. Each is announced on stalled.
	stalls    *regexp.Regexp
	stalled   chan struct{}
	recovered atomic.Bool

	mu   sync.Mutex
	open []io.Closer
}

func (r *engineRelay) listen(socket string) error {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	r.track(listener)
	go acceptEach(listener, func(client net.Conn) {
		r.track(client)
		go r.pass(client)
	})
	return nil
}

var imageRemoval = regexp.MustCompile(`^DELETE \S*/images/`)

// pass drops a request to remove an image, because the engine's images are not the test's own.
func (r *engineRelay) pass(client net.Conn) {
	defer func() { _ = client.Close() }()
	network, address, _ := strings.Cut(os.Getenv("DOCKER_HOST"), "://")
	engine, err := net.Dial(network, address) //nolint:gosec // the engine that the tests were given
	if err != nil {
		return
	}
	go func() {
		defer func() { _ = engine.Close() }()
		for chunk := make([]byte, 64<<10); ; {
			n, err := client.Read(chunk)
			if err != nil || imageRemoval.Match(chunk[:n]) {
				return
			}
			if r.stalls != nil && !r.recovered.Load() && r.stalls.Match(chunk[:n]) {
				r.stalled <- struct{}{}
				continue
			}
			_, _ = engine.Write(chunk[:n])
		}
	}()
	_, _ = io.Copy(client, engine)
}

func (r *engineRelay) track(closer io.Closer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = append(r.open, closer)
}

func (r *engineRelay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, closer := range r.open {
		_ = closer.Close()
	}
	r.open = nil
}
