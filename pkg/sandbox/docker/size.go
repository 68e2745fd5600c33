package docker

import (
	"context"
	"fmt"

	"github.com/docker/docker/api/types/mount"
	"github.com/docker/go-units"
)

// measurerSuffix names the container that measures a volume.
const measurerSuffix = ".size"

// VolumeSize returns the disk that a volume uses. It measures from a container of its own,
// because in the sandbox the agent could hide a folder, or answer in du's place.
func (e *Engine) VolumeSize(ctx context.Context, name, image string) (int64, error) {
	config, host := e.sealed(name+measurerSuffix, image, "du", "-skx", "/volume")
	// The one capability lets root into every folder of a mount that it cannot write to.
	config.User, host.CapAdd = "0:0", []string{"DAC_OVERRIDE"}
	host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Source: e.FullName(name), Target: "/volume", ReadOnly: true}}
	var kibibytes int64
	printed, err := e.runOnce(ctx, config, host)
	if err == nil {
		_, err = fmt.Sscan(printed, &kibibytes)
	}
	return kibibytes * units.KiB, err
}
