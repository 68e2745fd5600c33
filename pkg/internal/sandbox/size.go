package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/docker/go-units"
)

// VolumeSize returns the disk that a volume uses. It measures from a container of its own,
// because in the sandbox the agent could hide a folder, or answer in du's place.
func (e *Engine) VolumeSize(ctx context.Context, name, image string) (int64, error) {
	gauge := gaugeName(name)
	config := &container.Config{
		Image: image, Entrypoint: []string{"du", "-skx", "/volume"}, User: "0:0", AttachStdout: true,
		Labels: map[string]string{installLabel: e.install, nameLabel: gauge},
	}
	host := &container.HostConfig{
		// The one capability lets it into every folder of a mount that it cannot write to.
		NetworkMode: "none", CapDrop: []string{"ALL"}, CapAdd: []string{"DAC_OVERRIDE"}, SecurityOpt: []string{"no-new-privileges"},
		ReadonlyRootfs: true, LogConfig: container.LogConfig{Type: "none"}, Resources: container.Resources{Memory: units.GiB},
		Mounts: []mount.Mount{{Type: mount.TypeVolume, Source: e.FullName(name), Target: "/volume", ReadOnly: true}},
	}
	// The engine finishes a request that was cancelled, and its container would then escape the clean-up.
	steady := context.WithoutCancel(ctx)
	defer func() { _ = e.Remove(steady, gauge) }()
	created, err := e.client.ContainerCreate(steady, config, host, nil, nil, e.FullName(gauge))
	if err != nil {
		return 0, err
	}
	attached, err := e.client.ContainerAttach(ctx, created.ID, container.AttachOptions{Stream: true, Stdout: true})
	if err != nil {
		return 0, err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	if err := e.client.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		return 0, err
	}
	var printed bytes.Buffer
	var kibibytes int64
	if _, err = stdcopy.StdCopy(&printed, io.Discard, attached.Reader); err == nil {
		_, err = fmt.Sscan(printed.String(), &kibibytes)
	}
	return kibibytes * units.KiB, err
}

// gaugeName has a dot, which no session's name has.
func gaugeName(name string) string { return name + ".size" }

// Mounts returns the type of each of a container's mounts, as the engine reports them.
func (e *Engine) Mounts(ctx context.Context, name string) ([]string, error) {
	found, err := e.client.ContainerInspect(ctx, e.FullName(name))
	var types []string
	for _, mounted := range found.Mounts {
		types = append(types, string(mounted.Type))
	}
	return types, err
}
