package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"

	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// create makes a container that has the OCI runtime which was asked for, or fails. The caller removes what is left.
func (e *Engine) create(ctx context.Context, name string, config *container.Config, host *container.HostConfig) (string, error) {
	if host.Runtime == sandbox.DefaultRuntime {
		host.Runtime = ""
	}
	created, createErr := e.client.ContainerCreate(ctx, config, host, nil, nil, e.FullName(name))
	if host.Runtime == "" {
		return created.ID, createErr
	}
	// Podman accepts any name, and then uses its default.
	if createErr == nil {
		if found, err := e.client.ContainerInspect(ctx, created.ID); err != nil || found.HostConfig.Runtime == host.Runtime {
			return created.ID, err
		}
	}
	// The engine may have been given the runtime since forge connected to it.
	info, err := e.client.Info(ctx)
	switch _, known := info.Runtimes[host.Runtime]; {
	case err != nil:
		return "", err
	case createErr == nil && info.DefaultRuntime != host.Runtime:
		return "", problem.New(fmt.Sprintf("FORGE_OCI_RUNTIME is %s, and this engine ignores that choice: it would use %s", host.Runtime, info.DefaultRuntime),
			fmt.Sprintf("For Podman, set runtime = %q under [engine] in containers.conf, and restart its service. Or set FORGE_OCI_RUNTIME to none.", host.Runtime))
	case createErr != nil && !known:
		return "", problem.New(fmt.Sprintf("FORGE_OCI_RUNTIME is %s, and the engine has only %s", host.Runtime, strings.Join(slices.Sorted(maps.Keys(info.Runtimes)), ", ")),
			"Add it to the engine's runtimes (for gVisor, `sudo runsc install`), and restart the engine. Or set FORGE_OCI_RUNTIME to none.")
	}
	return created.ID, createErr
}

// start creates and starts a container. Where systemd delegates no CPU controller, rootless Podman claims to have one
// and then refuses to start. It gets no CPU limit, as Docker does, and the measurement of limits tells the user.
func (e *Engine) start(ctx context.Context, name string, config *container.Config, host *container.HostConfig) (string, error) {
	id, err := e.create(ctx, name, config, host)
	if err != nil {
		return "", err
	}
	err = e.client.ContainerStart(ctx, id, container.StartOptions{})
	if err != nil && host.NanoCPUs > 0 && e.Rootless() && lacksCPUController(err) && e.Remove(ctx, name) == nil {
		host.NanoCPUs = 0
		return e.start(ctx, name, config, host)
	}
	return id, err
}

// lacksCPUController has only the words of crun and runc to go by.
func lacksCPUController(err error) bool {
	return strings.Contains(err.Error(), "controller `cpu` is not available") || strings.Contains(err.Error(), "cpu.max")
}
