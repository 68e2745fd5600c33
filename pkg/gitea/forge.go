// Package gitea speaks to the forge: the bundled one, which it runs in a container with no network, or one that the user runs.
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
	"sync"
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

// mendScript clears what git leaves when it is killed. No git runs yet, so every lock is stale,
// and one would block a branch, or the forge's own start, for good.
const mendScript = `find /var/lib/gitea -type f -name '*.lock' -delete
for objects in /var/lib/gitea/git/repositories/*/*.git/objects; do rm -rf "$objects"/tmp_* "$objects"/pack/tmp_*; done
`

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

// Forge is one forge. The bundled one starts when it is first used, and again after it dies.
type Forge struct {
	engine    Engine
	store     Store
	transport http.RoundTripper
	base      string
	naming
	// own is nil for the bundled forge.
	own *own

	// backup is nil for a forge that the user runs.
	backup Backup

	// starting is held to change link.
	starting *semaphore.Weighted
	link     atomic.Pointer[tunnel.Tunnel]

	provisioning sync.Mutex
	accounts     accounts
	// blank is set when the forge starts on a new volume, which knows no account or repository.
	blank atomic.Bool

	opening      sync.Mutex
	repositories map[string]*Repository
}

// New returns the bundled forge on engine, without starting it.
func New(engine Engine, state Store) *Forge {
	f := &Forge{engine: engine, store: state, base: URL, naming: bundledNaming{}, starting: semaphore.NewWeighted(1), repositories: map[string]*Repository{}}
	f.transport = &http.Transport{DialContext: f.dial, DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute}
	return f
}

// Transport carries requests for URL to the forge.
func (f *Forge) Transport() http.RoundTripper { return roundTripper{f} }

// roundTripper follows the forge's transport, which UseBackup replaces.
type roundTripper struct{ forge *Forge }

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return r.forge.transport.RoundTrip(request)
}

// Address is FORGE_FORGEJO_URL as it selects this forge, so it is empty for the bundled one.
func (f *Forge) Address() string { return f.OwnURL() }

// HoldsReplies reports whether a reply may be left unread for long. The user's own forge drops one after half a minute.
func (f *Forge) HoldsReplies() bool { return f.own == nil }

// Prepare gives the bundled forge the image that it runs. The user's own needs none, so image is not called.
func (f *Forge) Prepare(ctx context.Context, image func() (string, error)) error {
	if f.own != nil {
		return nil
	}
	built, err := image()
	if err != nil {
		return err
	}
	return f.UseImage(ctx, built)
}

// Vet checks that a repository is still safe to push an agent's work to. Only in the user's own forge can that change.
func (f *Forge) Vet(ctx context.Context, slug string) error {
	if f.own == nil {
		return nil
	}
	repo, err := f.Repository(ctx, slug)
	if err != nil {
		return err
	}
	return repo.Vet(ctx)
}

// Image returns the image that the forge runs. It is empty for the user's own forge, or if it cannot be read.
func (f *Forge) Image() string {
	if f.own != nil {
		return ""
	}
	image, _ := imageSetting.Get(f.store)
	return image
}

// UseImage sets the image that the forge runs. A running forge is replaced at its next use.
func (f *Forge) UseImage(ctx context.Context, image string) error {
	if current, err := imageSetting.Get(f.store); current == image || err != nil {
		return err
	}
	return errors.Join(imageSetting.Set(f.store, image), f.Disconnect(ctx))
}

// Disconnect closes the tunnel, and leaves the forge running.
func (f *Forge) Disconnect(ctx context.Context) error {
	if f.own != nil {
		f.own.next.Load().CloseIdleConnections()
		return nil
	}
	if err := f.starting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.starting.Release(1)
	if link := f.link.Load(); link != nil {
		return link.Close()
	}
	return nil
}

// Stop stops the bundled forge and removes its container. Its volume stays.
func (f *Forge) Stop(ctx context.Context) error {
	return errors.Join(f.Disconnect(ctx), f.remove(ctx))
}

func (f *Forge) remove(ctx context.Context) error {
	if err := f.engine.Stop(ctx, ContainerName, 10*time.Second); err != nil {
		return err
	}
	return f.engine.Remove(ctx, ContainerName)
}

func (f *Forge) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	link, err := f.connect(ctx)
	if err != nil {
		return nil, err
	}
	return link.Open()
}

func (f *Forge) connect(ctx context.Context) (*tunnel.Tunnel, error) {
	if err := f.starting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.starting.Release(1)
	if f.Connected() {
		return f.link.Load(), nil
	}
	// Others wait for this start, so it goes on if the command that began it is cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	link, err := f.start(ctx)
	if err != nil {
		// A forge that was dying when it was found gets one fresh start.
		_ = f.engine.Remove(ctx, ContainerName)
		link, err = f.start(ctx)
	}
	if err != nil {
		_ = f.engine.Remove(context.WithoutCancel(ctx), ContainerName)
		return nil, problem.Wrap(err, "the forge did not start", cmp.Or(problem.From(err).Remedy,
			"Check that the engine has free disk, and that FORGE_FORGEJO_IMAGE is a rootless Gitea no older than the one that last ran."))
	}
	f.link.Store(link)
	return link, nil
}

func (f *Forge) start(ctx context.Context) (*tunnel.Tunnel, error) {
	if err := f.boot(ctx); err != nil {
		return nil, err
	}
	stdio, err := f.engine.Stdio(ctx, ContainerName, guestapi.Program, "forward", address)
	if err != nil {
		return nil, f.engine.LastOutput(ctx, ContainerName)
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
	return nil, errors.Join(ctx.Err(), link.Close(), f.engine.LastOutput(context.WithoutCancel(ctx), ContainerName))
}

func (f *Forge) ensureContainer(ctx context.Context) error {
	image, err := imageSetting.Get(f.store)
	if err != nil {
		return err
	}
	found, err := f.engine.Inspect(ctx, ContainerName)
	if err != nil || (found.Running && found.Image == image) {
		return err
	}
	if err := f.remove(ctx); err != nil {
		return err
	}
	if kept, err := f.engine.HasVolume(ctx, ContainerName); err != nil {
		return err
	} else if !kept {
		f.blank.Store(true)
	}
	letters := strings.NewReplacer("2", "", "3", "", "4", "", "5", "", "6", "", "7", "").Replace(rand.Text() + rand.Text())
	script := mendScript + fmt.Sprintf(`mkdir -p /tmp/gitea "$HOME" && sed 's/{unguessable}/%[2]s/' /usr/share/forge/app.ini > %[1]s && exec gitea --config %[1]s web`, settingsPath, letters)
	if f.backup != nil && f.backup.Exists() {
		script = awaitDatabaseScript + script
	}
	_, err = f.engine.Run(ctx, sandbox.Spec{
		Name: ContainerName, Image: image, Command: []string{guestapi.Program, "init", "/bin/sh", "-c", script},
		VolumePath: "/var/lib/gitea", Logged: true,
		Limits: model.Limits{Memory: 4 * units.GiB, PIDs: 8192},
	})
	return err
}
