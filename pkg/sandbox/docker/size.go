package docker

import (
	"context"
	"fmt"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/go-units"
)

// measurerSuffix names the container that measures a volume.
const measurerSuffix = ".size"

// VolumeSize returns the disk that a volume uses. It measures from a container of its own,
// because in the sandbox the agent could hide a folder, or answer in du's place.
func (e *Engine) VolumeSize(ctx context.Context, name, image string) (int64, error) {
	config := &container.Config{Image: image, Entrypoint: []string{"du", "-skx", "/volume"}, User: "0:0"}
	host := &container.HostConfig{
		// The one capability lets it into every folder of a mount that it cannot write to.
		CapAdd: []string{"DAC_OVERRIDE"},
		Mounts: []mount.Mount{{Type: mount.TypeVolume, Source: e.FullName(name), Target: "/volume", ReadOnly: true}},
	}
	var kibibytes int64
	printed, err := e.runOnce(ctx, name+measurerSuffix, config, host)
	if err == nil {
		_, err = fmt.Sscan(printed, &kibibytes)
	}
	return kibibytes * units.KiB, err
}

// Mounts returns the type of each of a container's mounts, as the engine reports them.
func (e *Engine) Mounts(ctx context.Context, name string) ([]string, error) {
	found, err := e.client.ContainerInspect(ctx, e.FullName(name))
	var types []string
	for _, mounted := range found.Mounts {
		types = append(types, string(mounted.Type))
	}
	return types, err
}
