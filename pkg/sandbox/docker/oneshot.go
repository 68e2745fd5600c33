package docker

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

const maxPrinted = 64 * units.KiB

// AskImage runs a shell script in a container of its own, where no agent has been, and returns what it printed.
// name is the sandbox that it is asked for.
func (e *Engine) AskImage(ctx context.Context, name, image, script string) (string, error) {
	config, host := e.sealed(name+".ask", image, "sh", "-c", script)
	host.Tmpfs["/tmp"] = "mode=1777"
	return e.runOnce(ctx, config, host)
}

// runOnce runs a container to its end, and removes it. Its name has a dot, which no session's name has.
func (e *Engine) runOnce(ctx context.Context, config *container.Config, host *container.HostConfig) (string, error) {
	name := config.Labels[nameLabel]
	config.AttachStdout = true
	host.Resources = container.Resources{Memory: units.GiB, PidsLimit: new(int64(256))}
	defer func() {
		steady, cancel := uncancelled(ctx)
		defer cancel()
		_ = e.removeContainer(steady, name)
	}()
	steady, cancel := uncancelled(ctx)
	defer cancel()
	created, err := e.client.ContainerCreate(steady, config, host, nil, nil, e.FullName(name))
	if err != nil {
		return "", err
	}
	attached, err := e.client.ContainerAttach(ctx, created.ID, container.AttachOptions{Stream: true, Stdout: true})
	if err != nil {
		return "", err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	if err := e.client.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		return "", err
	}
	var printed bytes.Buffer
	_, err = stdcopy.StdCopy(&printed, io.Discard, io.LimitReader(attached.Reader, maxPrinted))
	return printed.String(), err
}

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
