package sandbox

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"

	"forge/pkg/internal/problem"
)

const connectTimeout = 20 * time.Second

// Engine is a connection to Docker or Podman, on behalf of one install.
type Engine struct {
	Endpoint Endpoint
	client   *client.Client
	install  string
	info     system.Info
}

// Connect reaches the engine. install labels everything that it makes, so that installs can share an engine.
func Connect(ctx context.Context, endpoint Endpoint, install string) (*Engine, error) {
	if strings.HasPrefix(endpoint.Host, "ssh://") {
		return nil, problem.New("this version cannot use an engine over ssh ("+endpoint.Host+")", "Choose a local one with DOCKER_HOST or `docker context use`.")
	}
	options := []client.Opt{client.WithHost(endpoint.Host), client.WithAPIVersionNegotiation()}
	if dir := endpoint.CertDir; dir != "" {
		options = append(options, client.WithTLSClientConfig(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")))
	}
	docker, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, problem.Wrap(err, "cannot use the engine address "+endpoint.Host, "Set DOCKER_HOST to one such as unix:///var/run/docker.sock.")
	}
	engine := &Engine{Endpoint: endpoint, client: docker, install: install}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := engine.Ping(ctx); err != nil {
		return nil, err
	}
	if engine.info, err = docker.Info(ctx); err != nil {
		return nil, unreachable(endpoint.Host, err)
	}
	if engine.info.OSType != "linux" {
		return nil, problem.New("the engine runs "+engine.info.OSType+" containers", "Switch it to Linux containers.")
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
		return unreachable(e.Endpoint.Host, err)
	}
	return nil
}

// Close releases the connection. Containers go on running.
func (e *Engine) Close() error { return e.client.Close() }

// Rootless reports whether the engine itself runs without root.
func (e *Engine) Rootless() bool {
	return slices.Contains(e.info.SecurityOptions, "name=rootless")
}

// Arch is the engine's architecture, as Go names it.
func (e *Engine) Arch() string {
	switch e.info.Architecture {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return e.info.Architecture
}

// IgnoredLimits names the limits that the engine says it cannot enforce.
func (e *Engine) IgnoredLimits() []string {
	var ignored []string
	if !e.info.MemoryLimit {
		ignored = append(ignored, "memory")
	}
	if !e.info.CPUCfsQuota {
		ignored = append(ignored, "CPU")
	}
	if !e.info.PidsLimit {
		ignored = append(ignored, "process")
	}
	return ignored
}

// nanoCPUs is the CPU limit to ask for. By default a machine with more than two cores keeps one for its user.
func (e *Engine) nanoCPUs(wanted float64) int64 {
	cores := float64(e.info.NCPU)
	switch {
	case !e.info.CPUCfsQuota:
		return 0 // Docker refuses a limit that it cannot enforce.
	case wanted == 0:
		wanted = max(cores-1, 2)
	}
	return int64(min(wanted, cores) * 1e9)
}
