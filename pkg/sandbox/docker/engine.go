package docker

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const connectTimeout = 20 * time.Second

// Engine is a connection to Docker or Podman, on behalf of one install.
type Engine struct {
	Endpoint model.Endpoint
	client   *client.Client
	install  string
	info     system.Info
	podman   bool
	// ssh is nil for an engine that is reached directly.
	ssh *sshDialer
	// inspected is nil unless the engine is being watched.
	inspected atomic.Pointer[inspections]
}

// Connect reaches the engine. install labels everything that it makes, so that installs can share an engine.
func Connect(ctx context.Context, endpoint model.Endpoint, install string) (*Engine, error) {
	engine := &Engine{Endpoint: endpoint, install: install}
	// The options below fit this client to the address.
	web := &http.Client{Transport: &http.Transport{MaxIdleConns: 6, IdleConnTimeout: 30 * time.Second}, CheckRedirect: client.CheckRedirect}
	options := []client.Opt{client.WithHTTPClient(web), client.WithHost(endpoint.Host)}
	var err error
	if endpoint.OverSSH() {
		if engine.ssh, err = newSSHDialer(endpoint.Host); err != nil {
			return nil, err
		}
		// An address of the Unix kind keeps the client from looking for a proxy. Only the dialer decides where it leads.
		options = []client.Opt{client.WithHTTPClient(web), client.WithHost("unix:///ssh"), client.WithDialContext(engine.ssh.dial)}
	} else if dir := endpoint.CertDir; dir != "" {
		options = append(options, client.WithTLSClientConfig(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")))
	}
	if engine.client, err = client.NewClientWithOpts(append(options, client.WithAPIVersionNegotiation())...); err != nil {
		return nil, problem.Wrap(err, "cannot use the engine address "+endpoint.Host, "Set DOCKER_HOST to one such as unix:///var/run/docker.sock.")
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := engine.Ping(ctx); err != nil {
		return nil, err
	}
	if engine.info, err = engine.client.Info(ctx); err != nil {
		return nil, unreachable(endpoint.Host, err)
	}
	if engine.info.OSType != "linux" {
		return nil, problem.New("the engine runs "+engine.info.OSType+" containers", "Switch it to Linux containers.")
	}
	if strings.HasPrefix(engine.info.DockerRootDir, "/var/snap/docker/") {
		return nil, problem.New("this Docker is the snap, whose AppArmor profile starts no container that has no-new-privileges, as every one of forge's does",
			"Install Docker from your distribution or from docker.com in its place (`sudo snap remove docker` also removes its images and volumes). Or use Podman, and set DOCKER_HOST.")
	}
	// An engine that will not say is taken for Docker. A proxy in front of the socket may hide this route.
	version, _ := engine.client.ServerVersion(ctx)
	engine.podman = slices.ContainsFunc(version.Components, func(part types.ComponentVersion) bool { return part.Name == "Podman Engine" })
	if engine.podman {
		web.Transport = coveredBuilds{web.Transport}
	}
	return engine, nil
}

// Ping checks that the engine answers.
func (e *Engine) Ping(ctx context.Context) error {
	// The client's own errors hide whether a socket was missing or forbidden.
	if socket, isUnix := strings.CutPrefix(e.Endpoint.Host, "unix://"); isUnix {
		if err := probe(socket); err != nil {
			return unreachable(e.Endpoint.Host, err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := e.client.Ping(ctx); err != nil {
		return cmp.Or(e.ssh.explain(), unreachable(e.Endpoint.Host, err))
	}
	return nil
}

// Close releases the connection. Containers go on running.
func (e *Engine) Close() error {
	e.forgetImages()
	return e.client.Close()
}

// Rootless reports whether the engine itself runs without root.
func (e *Engine) Rootless() bool {
	return slices.Contains(e.info.SecurityOptions, "name=rootless")
}

// Arch is the engine's architecture, as Go names it.
func (e *Engine) Arch() string {
	goNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	return cmp.Or(goNames[e.info.Architecture], e.info.Architecture)
}

// Memory is that of the engine's own machine, which on macOS is a virtual one.
func (e *Engine) Memory() int64 { return e.info.MemTotal }

// nanoCPUs is the CPU limit to ask for. By default a machine with more than two cores keeps one for its user.
func (e *Engine) nanoCPUs(wanted float64) int64 {
	cores := float64(e.info.NCPU)
	// Podman looks for a file of cgroup v1, so on v2 it always denies having the limit.
	enforced := e.info.CPUCfsQuota || e.podman && e.info.CgroupVersion == "2"
	switch {
	case !enforced:
		return 0 // Docker refuses a limit that it cannot enforce.
	case wanted == 0:
		wanted = max(cores-1, 2)
	}
	return int64(min(wanted, cores) * 1e9)
}

// startTimeout leaves time to copy a large home folder from the image into a new volume.
const startTimeout = 10 * time.Minute

// Address is the engine's.
func (e *Engine) Address() string { return e.Endpoint.Host }

// MayHold is true for any engine's address, because one engine can have several.
func (e *Engine) MayHold(address string) bool {
	return !strings.HasPrefix(address, sandbox.ClusterScheme)
}

// Traits implements sandbox.Provider.
func (e *Engine) Traits() sandbox.Traits {
	introduction := "the engine at " + e.Address() + " is not rootless. The agent is never root; a rootless engine would add a layer"
	if e.Rootless() {
		introduction = "the engine at " + e.Address() + " is rootless"
	}
	return sandbox.Traits{
		Kind: "engine", Introduction: introduction, StartTimeout: startTimeout, Spares: true,
		LimitsRemedy: "A rootless engine needs cgroup v2, with systemd delegating the memory, pids and cpu controllers.",
	}
}

// CheckAccess has nothing to check: whoever reaches an engine may do all that it can.
func (e *Engine) CheckAccess(context.Context) error { return nil }

// Reopen is Run, except that no mount keeps the work from being saved.
func (e *Engine) Reopen(ctx context.Context, spec sandbox.Spec) error {
	spec.Trusted = true
	_, err := e.Run(ctx, spec)
	return err
}

// Connect implements sandbox.Provider.
func (e *Engine) Connect(ctx context.Context, name string) (sandbox.Tunnel, error) {
	stdio, err := e.Stdio(ctx, name, guestapi.Program, "bridge")
	if err != nil {
		return nil, err
	}
	return tunnel.Outside(stdio), nil
}

// CheckVolume implements sandbox.Provider.
func (e *Engine) CheckVolume(ctx context.Context, name string) error {
	if exists, err := e.HasVolume(ctx, name); exists || err != nil {
		return err
	}
	return sandbox.ErrVolumeGone
}

// uncancelled is for making a container. The engine finishes a request that was cancelled,
// and the container would then escape the clean-up.
func uncancelled(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
}
