package gitea

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sync/semaphore"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const (
	// ContainerName is the forge's name among an install's containers.
	ContainerName = "gitea"
	address       = "127.0.0.1:3000"
	// URL is the base of every request to the forge. Only Transport can reach it.
	URL = "http://" + address
	// Gitea writes the secrets that it generates into its settings, so they are copied to a writable place.
	settingsPath = "/tmp/gitea/app.ini"
	startTimeout = 3 * time.Minute
)

// unlockScript clears what git leaves when it is killed. No git runs yet, so every lock is stale,
// and one would block a branch, or the forge's own start, for good.
const unlockScript = `find /var/lib/gitea -type f -name '*.lock' -delete
for objects in /var/lib/gitea/git/repositories/*/*.git/objects; do rm -rf "$objects"/tmp_* "$objects"/pack/tmp_*; done
`

// startScript takes the path of the settings, and letters that nobody can guess.
const startScript = `mkdir -p /tmp/gitea "$HOME" && sed 's/{unguessable}/%[2]s/' /usr/share/forge/app.ini > %[1]s &&
exec gitea --config %[1]s web`

// imageSetting lets a restarted supervisor bring the forge back before any command names an image.
const imageSetting model.Setting[string] = "forge image"

// Engine runs the bundled forge's container.
type Engine interface {
	Run(ctx context.Context, spec sandbox.Spec) (id string, err error)
	Inspect(ctx context.Context, name string) (sandbox.Container, error)
	HasVolume(ctx context.Context, name string) (bool, error)
	Stdio(ctx context.Context, name string, command ...string) (io.ReadWriteCloser, error)
	Output(ctx context.Context, name string, command ...string) (string, error)
	LastOutput(ctx context.Context, name string) error
	Stop(ctx context.Context, name string, grace time.Duration) error
	Remove(ctx context.Context, name string) error
}

// container is the Host that runs Gitea on an engine, with no network. Requests reach it through a tunnel.
type container struct {
	transport *http.Transport
	engine    Engine
	forge     *Forge
	// onNewVolume is called before Gitea starts on a volume that knows no account or repository.
	onNewVolume func()
	// starting is held to change link.
	starting *semaphore.Weighted
	link     atomic.Pointer[tunnel.Tunnel]
}

// New returns the bundled forge on engine. It starts when it is first used, and again after it dies.
func New(engine Engine, state Store) *Forge {
	c := &container{engine: engine, starting: semaphore.NewWeighted(1)}
	c.transport = &http.Transport{
		DialContext: c.dial, DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
	}
	b := newBundled(c, state)
	c.forge, c.onNewVolume = b.forge, b.signOut
	return b.forge
}

func (c *container) RoundTrip(request *http.Request) (*http.Response, error) {
	return watched{c.transport, c.forge.backup}.RoundTrip(request)
}

func (c *container) Connected() bool {
	link := c.link.Load()
	return link != nil && !link.Ended()
}

func (c *container) Boot(ctx context.Context) error {
	return withLock(ctx, c.starting, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
		defer cancel()
		return c.boot(ctx)
	})
}

func (c *container) boot(ctx context.Context) error {
	if err := c.ensureContainer(ctx); err != nil || !c.forge.HasBackup() {
		return err
	}
	return c.forge.backup.Prepare(ctx)
}

func (c *container) Output(ctx context.Context, command ...string) (string, error) {
	return c.engine.Output(ctx, ContainerName, command...)
}

func (c *container) Disconnect(ctx context.Context) error {
	return withLock(ctx, c.starting, func() error {
		if link := c.link.Load(); link != nil {
			return link.Close()
		}
		return nil
	})
}

func (c *container) Stop(ctx context.Context) error {
	return errors.Join(c.Disconnect(ctx), c.remove(ctx))
}

func (c *container) remove(ctx context.Context) error {
	if err := c.engine.Stop(ctx, ContainerName, 10*time.Second); err != nil {
		return err
	}
	return c.engine.Remove(ctx, ContainerName)
}

func (c *container) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	if err := c.Connect(ctx); err != nil {
		return nil, err
	}
	return c.link.Load().Open()
}

func (c *container) Connect(ctx context.Context) error {
	if err := c.starting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.starting.Release(1)
	if c.Connected() {
		return nil
	}
	// Others wait for this start, so it goes on if the command that began it is cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	link, err := c.start(ctx)
	if err != nil {
		// A forge that was dying when it was found gets one fresh start.
		_ = c.engine.Remove(ctx, ContainerName)
		link, err = c.start(ctx)
	}
	if err != nil {
		_ = c.engine.Remove(context.WithoutCancel(ctx), ContainerName)
		return problem.Wrap(err, "the forge did not start", cmp.Or(problem.From(err).Remedy,
			"Check that the engine has free disk, and that FORGE_FORGEJO_IMAGE is a rootless Gitea no older than the one that last ran."))
	}
	c.link.Store(link)
	return nil
}

func (c *container) start(ctx context.Context) (*tunnel.Tunnel, error) {
	if err := c.boot(ctx); err != nil {
		return nil, err
	}
	stdio, err := c.engine.Stdio(ctx, ContainerName, guestapi.Program, "forward", address)
	if err != nil {
		return nil, c.engine.LastOutput(ctx, ContainerName)
	}
	link := tunnel.Outside(stdio)
	probe := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return link.Open() }, DisableKeepAlives: true,
	}}
	for !link.Ended() && ctx.Err() == nil {
		if res, err := probe.Get(URL + "/api/healthz"); err == nil && res.Body.Close() == nil && res.StatusCode == http.StatusOK {
			return link, nil
		}
		time.Sleep(25 * time.Millisecond)
	}
	return nil, errors.Join(ctx.Err(), link.Close(), c.engine.LastOutput(context.WithoutCancel(ctx), ContainerName))
}

func (c *container) ensureContainer(ctx context.Context) error {
	image, err := imageSetting.Get(c.forge.store)
	if err != nil {
		return err
	}
	found, err := c.engine.Inspect(ctx, ContainerName)
	if err != nil || (found.Running && found.Image == image) {
		return err
	}
	if err := c.remove(ctx); err != nil {
		return err
	}
	if kept, err := c.engine.HasVolume(ctx, ContainerName); err != nil {
		return err
	} else if !kept {
		c.onNewVolume()
		if observer := c.forge.observer; observer != nil {
			observer.Replaced()
		}
	}
	letters := strings.NewReplacer("2", "", "3", "", "4", "", "5", "", "6", "", "7", "").Replace(rand.Text() + rand.Text())
	script := unlockScript + fmt.Sprintf(startScript, settingsPath, letters)
	if c.forge.HasBackup() && c.forge.backup.Exists() {
		script = awaitDatabaseScript + script
	}
	_, err = c.engine.Run(ctx, sandbox.Spec{
		Name: ContainerName, Image: image, Command: []string{guestapi.Program, "init", "/bin/sh", "-c", script},
		VolumePath: "/var/lib/gitea", Logged: true, Trusted: true,
		Limits: model.Limits{Memory: 4 * units.GiB, PIDs: 8192},
	})
	return err
}
