package docker

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"golang.org/x/sync/errgroup"

	"forge/pkg/sandbox"
	"forge/pkg/sandbox/service"
	"forge/pkg/text/problem"
)

// sidecarLabel has a sidecar's own name. Its nameLabel is its sandbox's, so whoever clears that away finds it.
const sidecarLabel = "forge.sidecar"

// CheckSidecars implements sandbox.Provider.
func (e *Engine) CheckSidecars(runtime string, _ []string) error {
	if runtime == "" || runtime == sandbox.DefaultRuntime {
		runtime = e.info.DefaultRuntime
	}
	if slices.ContainsFunc([]string{"runsc", "gvisor", "kata"}, func(name string) bool { return strings.Contains(runtime, name) }) {
		return problem.New("services cannot run with the runtime "+runtime+", which gives each container a loopback of its own",
			"Set FORGE_OCI_RUNTIME to runc, or add `--service none`. With `--package postgresql`, say, the agent can start a server itself.")
	}
	return nil
}

func sidecarName(of, name string) string { return of + ".service." + name }

// runSidecars starts the sidecars of a sandbox that is running.
func (e *Engine) runSidecars(ctx context.Context, spec sandbox.Spec, sandboxID string) error {
	var all errgroup.Group
	for _, sidecar := range spec.Sidecars {
		config, host := e.sealed(spec.Name, sidecar.Image, sidecar.Command()...)
		config.Labels[sidecarLabel], config.StopSignal = sidecar.Name, "SIGTERM"
		e.limit(host, spec.Limits)
		// Data in memory can get the guest itself killed. A new one lets the agent reset the service.
		host.RestartPolicy = container.RestartPolicy{Name: container.RestartPolicyOnFailure, MaximumRetryCount: 10}
		host.NetworkMode = container.NetworkMode("container:" + sandboxID)
		for _, folder := range sidecar.Writable {
			if folder != "/dev/shm" {
				host.Tmpfs[folder] = e.ownedMemory()
			}
		}
		all.Go(func() error {
			_, err := e.start(ctx, sidecarName(spec.Name, sidecar.Name), config, host)
			return err
		})
	}
	return all.Wait()
}

// ownedMemory returns the options of an empty folder in memory that is the user's own. Postgres takes no other for its data.
func (e *Engine) ownedMemory() string {
	const options = "rw,exec,nosuid,nodev,mode=755,"
	if e.podman {
		return options + "U,notmpcopyup"
	}
	return options + "uid=1000,gid=1000"
}

// removeSidecars comes before a sandbox's removal, which Podman refuses while another container uses its network.
func (e *Engine) removeSidecars(ctx context.Context, of string) error {
	labels := filters.NewArgs(filters.Arg("label", installLabel+"="+e.install), filters.Arg("label", nameLabel+"="+of), filters.Arg("label", sidecarLabel))
	found, err := e.client.ContainerList(ctx, container.ListOptions{All: true, Filters: labels})
	var all errgroup.Group
	for _, sidecar := range found {
		all.Go(func() error { return e.removeContainer(ctx, sidecarName(of, sidecar.Labels[sidecarLabel])) })
	}
	return errors.Join(err, all.Wait())
}

// ImageDefaults returns what an image says of how it is run.
func (e *Engine) ImageDefaults(ctx context.Context, reference string) (service.Image, error) {
	found, err := e.inspectImage(ctx, reference)
	config := found.Config
	if err != nil || config == nil {
		return service.Image{}, err
	}
	defaults := service.Image{Entrypoint: config.Entrypoint, Command: config.Cmd, Env: config.Env, Dir: config.WorkingDir, Volumes: volumesOf(found)}
	for exposed := range config.ExposedPorts {
		if port, err := strconv.ParseUint(strings.TrimSuffix(exposed, "/tcp"), 10, 16); err == nil {
			defaults.Ports = append(defaults.Ports, uint16(port))
		}
	}
	slices.Sort(defaults.Ports)
	if check := config.Healthcheck; check != nil && len(check.Test) > 1 {
		if defaults.Health = check.Test[1:]; check.Test[0] == "CMD-SHELL" {
			defaults.Health = []string{"/bin/sh", "-c", check.Test[1]}
		}
	}
	return defaults, nil
}
