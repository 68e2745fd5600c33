package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/pkg/stdcopy"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const (
	installLabel = "forge.install"
	nameLabel    = "forge.name"
	user         = "1000:1000"
	// noGPU undoes an image's request for the host's devices, which an engine with NVIDIA's runtime would grant.
	noGPU        = "NVIDIA_VISIBLE_DEVICES=void"
	inMemory     = "rw,exec,nosuid,nodev,mode=1777"
	noIPv6Sysctl = "net.ipv6.conf.all.disable_ipv6"
)

// FullName is the engine's name for the container and the volume called name.
func (e *Engine) FullName(name string) string { return "forge-" + e.install + "-" + name }

// sealed returns the settings that every container of forge's has.
func (e *Engine) sealed(name, image string, command ...string) (*container.Config, *container.HostConfig) {
	labels := map[string]string{installLabel: e.install, nameLabel: name}
	config := &container.Config{Image: image, Entrypoint: command, User: user, Labels: labels, Env: []string{noGPU}}
	return config, &container.HostConfig{
		// Loopback only. Even an internal network reaches the host's listening ports.
		NetworkMode: "none",
		CapDrop:     []string{"ALL"},
		// A setuid program in the image must not give root back.
		SecurityOpt: []string{"no-new-privileges"},
		// Writes go to a volume, or to memory, where they count against the limit.
		ReadonlyRootfs: true,
		Tmpfs:          e.secretsCover(),
		LogConfig:      container.LogConfig{Type: "none"},
	}
}

// Run creates and starts a sealed container, and returns its id. If it fails, the caller removes what is left.
func (e *Engine) Run(ctx context.Context, spec sandbox.Spec) (string, error) {
	config, host := e.sealed(spec.Name, spec.Image, spec.Command...)
	config.Hostname, config.StopSignal = "sandbox", "SIGTERM"
	e.limit(host, spec.Limits)
	host.Mounts = []mount.Mount{{
		Type: mount.TypeVolume, Source: e.FullName(spec.Name), Target: spec.VolumePath,
		VolumeOptions: &mount.VolumeOptions{Labels: config.Labels},
	}}
	host.Tmpfs["/tmp"], host.Tmpfs["/var/tmp"] = inMemory, inMemory
	// With no network, Docker gives the host's name no address, and before 26 it takes ::1 off the loopback.
	host.ExtraHosts = []string{config.Hostname + ":127.0.0.1"}
	host.Sysctls = map[string]string{noIPv6Sysctl: "0"}
	for _, sidecar := range spec.Sidecars {
		host.Sysctls[sandbox.LowPortsSysctl] = "0"
		for _, name := range sidecar.Hosts {
			host.ExtraHosts = append(host.ExtraHosts, name+":127.0.0.1")
		}
	}
	for _, path := range spec.Masked {
		host.Tmpfs[path] = inMemory
	}
	if spec.Logged {
		host.LogConfig = container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "1m"}}
	}
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	id, err := e.start(ctx, spec.Name, config, host)
	// Sidecars would get the same mounts, so they wait for this.
	if err == nil && e.podman && !spec.Trusted {
		err = e.checkMounts(ctx, spec)
	}
	if err != nil {
		return id, err
	}
	return id, e.runSidecars(ctx, spec, id)
}

func (e *Engine) limit(host *container.HostConfig, limits model.Limits) {
	host.IpcMode, host.ShmSize, host.Runtime = container.IPCModePrivate, limits.Memory, limits.Runtime
	host.Resources = container.Resources{
		// The same figure for memory plus swap means no swap.
		Memory: limits.Memory, MemorySwap: limits.Memory,
		NanoCPUs: e.nanoCPUs(limits.CPUs), PidsLimit: &limits.PIDs,
		// The host's core handler would otherwise receive the agent's data, as root.
		Ulimits: []*container.Ulimit{{Name: "core"}},
	}
}

// Inspect returns the container called name, or the zero value if there is none.
func (e *Engine) Inspect(ctx context.Context, name string) (sandbox.Container, error) {
	found, err := e.client.ContainerInspect(ctx, e.FullName(name))
	if err != nil {
		return sandbox.Container{}, ignoreNotFound(err)
	}
	return sandbox.Container{Image: found.Config.Image, Running: found.State.Running}, nil
}

// Names lists the names that have a container or a volume.
func (e *Engine) Names(ctx context.Context) (map[string]bool, error) {
	ours := filters.NewArgs(filters.Arg("label", installLabel+"="+e.install))
	containers, err := e.client.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err != nil {
		return nil, err
	}
	volumes, err := e.client.VolumeList(ctx, volume.ListOptions{Filters: ours})
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, found := range containers {
		names[found.Labels[nameLabel]] = true
	}
	for _, found := range volumes.Volumes {
		names[found.Labels[nameLabel]] = true
	}
	return names, nil
}

// Stop asks the container to end, and kills it after grace.
func (e *Engine) Stop(ctx context.Context, name string, grace time.Duration) error {
	return ignoreNotFound(e.client.ContainerStop(ctx, e.FullName(name), container.StopOptions{Timeout: new(int(grace.Seconds()))}))
}

// Remove kills and removes the container and its sidecars. Its named volume stays.
func (e *Engine) Remove(ctx context.Context, name string) error {
	if err := e.removeSidecars(ctx, name); err != nil {
		return err
	}
	return e.removeContainer(ctx, name)
}

func (e *Engine) removeContainer(ctx context.Context, name string) error {
	for attempt := 0; ; attempt++ {
		err := e.client.ContainerRemove(ctx, e.FullName(name), container.RemoveOptions{Force: true, RemoveVolumes: true})
		// A conflict is someone else's removal, which is under way.
		if !errdefs.IsConflict(err) || attempt == 100 {
			return removal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Discard removes the container and its volume.
func (e *Engine) Discard(ctx context.Context, name string) error {
	if err := e.Remove(ctx, name); err != nil {
		return err
	}
	err := removal(e.client.VolumeRemove(ctx, e.FullName(name), true))
	if !errors.Is(err, sandbox.ErrRefused) {
		return err
	}
	// A supervisor that died while it measured the volume has left a container on it.
	if err := e.removeContainer(ctx, name+measurerSuffix); err != nil {
		return err
	}
	return removal(e.client.VolumeRemove(ctx, e.FullName(name), true))
}

// HasVolume reports whether the volume called name exists.
func (e *Engine) HasVolume(ctx context.Context, name string) (bool, error) {
	_, err := e.client.VolumeInspect(ctx, e.FullName(name))
	return err == nil, ignoreNotFound(err)
}

// LastOutput returns the last lines of a logged container, to explain its failure.
func (e *Engine) LastOutput(ctx context.Context, name string) error {
	logs, err := e.client.ContainerLogs(ctx, e.FullName(name), container.LogsOptions{ShowStdout: true, ShowStderr: true, Tail: "5"})
	if err != nil {
		return fmt.Errorf("its log cannot be read: %w", err)
	}
	defer func() { _ = logs.Close() }()
	var text bytes.Buffer
	_, _ = stdcopy.StdCopy(&text, &text, logs)
	return errors.New(strings.TrimSpace(text.String()))
}

// removal tells an engine that answered no from one that did not answer.
func removal(err error) error {
	if errdefs.IsConflict(err) || errdefs.IsInternal(err) {
		return fmt.Errorf("%w: %w", sandbox.ErrRefused, err)
	}
	return ignoreNotFound(err)
}

func ignoreNotFound(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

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

// start creates and starts a container. Where systemd delegates no CPU controller, Podman accepts the limit
// and then refuses to start. It gets no CPU limit, as Docker does, and the measurement of limits tells the user.
func (e *Engine) start(ctx context.Context, name string, config *container.Config, host *container.HostConfig) (string, error) {
	id, err := e.create(ctx, name, config, host)
	if err != nil {
		return "", err
	}
	err = e.client.ContainerStart(ctx, id, container.StartOptions{})
	if err != nil && host.NanoCPUs > 0 && lacksCPUController(err) && e.removeContainer(ctx, name) == nil {
		host.NanoCPUs = 0
		return e.start(ctx, name, config, host)
	}
	// A kernel that was started without IPv6 has no such setting.
	if err != nil && host.Sysctls[noIPv6Sysctl] != "" && strings.Contains(err.Error(), "disable_ipv6") && e.removeContainer(ctx, name) == nil {
		delete(host.Sysctls, noIPv6Sysctl)
		return e.start(ctx, name, config, host)
	}
	return id, err
}

// lacksCPUController has only the words of crun and runc to go by.
func lacksCPUController(err error) bool {
	return strings.Contains(err.Error(), "controller `cpu` is not available") || strings.Contains(err.Error(), "cpu.max")
}
