package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

const (
	// callTimeout bounds a call to the provider. One that walks a whole volume gets volumeTimeout.
	callTimeout   = 2 * time.Minute
	volumeTimeout = 15 * time.Minute
	// stopGrace is a little longer than the guest gives the agent after SIGTERM.
	stopGrace = 3 * time.Second
	// boxPrefix keeps a box from taking the name of the forge's container.
	boxPrefix = "s-"
)

// ErrNoTunnel is the failure of a call to a guest that cannot be reached.
var ErrNoTunnel = errors.New("the sandbox does not answer")

// Box is a sealed container, its volume and its tunnel. It knows nothing of what runs in it.
// Each of its calls to the provider has a deadline.
type Box struct {
	Name string
	// Held has the commits that a spare was given ahead of its checkout.
	Held []string

	provider Provider
	volumes  ImageVolumes

	// id is set by Start.
	id   string
	link atomic.Pointer[Tunnel]
	fed  byteCount
}

type byteCount struct{ atomic.Int64 }

func (c *byteCount) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

// Feeding returns data that is on its way into the box. Whoever waits for a spare goes on waiting while that flows.
func (b *Box) Feeding(data io.Reader) io.Reader { return io.TeeReader(data, &b.fed) }

// ImageVolumes returns the volumes that an image declares.
type ImageVolumes func(ctx context.Context, image string) ([]string, error)

// Options are what differs between boxes. Disk is the limit of the volume, or 0.
type Options struct {
	Image  string
	Limits model.Limits
	Disk   int64
	// Holds names the repository whose data the box has, or may have, before its checkout.
	Holds string
	// Tools, if set, stands for all of Image but the agent's own program.
	Tools    string
	Sidecars []Sidecar
}

// ContainerName is the provider's name for the box.
func (b *Box) ContainerName() string { return boxPrefix + b.Name }

// ID is that of the container which Start made.
func (b *Box) ID() string { return b.id }

func (b *Box) spec(ctx context.Context, options Options) (Spec, error) {
	masked, err := b.volumes(ctx, options.Image)
	return Spec{
		Name: b.ContainerName(), Image: options.Image, Limits: options.Limits, Disk: options.Disk, Masked: masked, Sidecars: options.Sidecars,
		VolumePath: guestapi.Home, Command: []string{guestapi.Program, "init", guestapi.Program, "serve"},
	}, err
}

// Start runs a container on the box's volume, which it makes if there is none, and opens the tunnel.
func (b *Box) Start(ctx context.Context, options Options) error {
	ctx, cancel := context.WithTimeout(ctx, b.provider.Traits().StartTimeout)
	defer cancel()
	spec, err := b.spec(ctx, options)
	if err != nil {
		return err
	}
	if b.id, err = b.provider.Run(ctx, spec); err != nil {
		return err
	}
	return b.Connect(ctx)
}

// Replace ends the container, and connects to a fresh one on the same volume, in which no process of the old one is left.
// No agent may start there. It fails with ErrVolumeGone rather than make an empty volume.
func (b *Box) Replace(ctx context.Context, options Options) error {
	b.Disconnect()
	ctx, cancel := context.WithTimeout(ctx, b.provider.Traits().StartTimeout)
	defer cancel()
	if err := errors.Join(b.provider.Stop(ctx, b.ContainerName(), stopGrace), b.Remove(ctx)); err != nil {
		return err
	}
	if err := b.CheckVolume(ctx); err != nil {
		return err
	}
	spec, err := b.spec(ctx, options)
	if err != nil {
		return err
	}
	if err := b.provider.Reopen(ctx, spec); err != nil {
		return err
	}
	return b.Connect(ctx)
}

// Running reports whether the container runs.
func (b *Box) Running(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := b.provider.Inspect(ctx, b.ContainerName())
	return found.Running, err
}

// Output runs a command in the container, and returns what it printed.
func (b *Box) Output(ctx context.Context, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.provider.Output(ctx, b.ContainerName(), command...)
}

// CheckVolume fails with ErrVolumeGone if the box has no volume.
func (b *Box) CheckVolume(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.provider.CheckVolume(ctx, b.ContainerName())
}

// Size returns the disk that the volume uses, as measured with image. It must have returned before Discard is called,
// because the container that measures would keep the volume, or make an empty one anew.
func (b *Box) Size(ctx context.Context, image string) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, volumeTimeout)
	defer cancel()
	return b.provider.VolumeSize(ctx, b.ContainerName(), image)
}

// Remove removes the container, and keeps the volume.
func (b *Box) Remove(ctx context.Context) error {
	b.Disconnect()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.provider.Remove(ctx, b.ContainerName())
}

// Discard removes the container and the volume.
func (b *Box) Discard(ctx context.Context) error {
	b.Disconnect()
	ctx, cancel := context.WithTimeout(ctx, volumeTimeout)
	defer cancel()
	return b.provider.Discard(ctx, b.ContainerName())
}

// Connect opens a new tunnel to the running container.
func (b *Box) Connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	link, err := b.provider.Connect(ctx, b.ContainerName())
	if err != nil {
		return err
	}
	b.Disconnect()
	b.link.Store(&link)
	return nil
}

// Tunnel returns the latest tunnel, or nil if there has been none.
func (b *Box) Tunnel() Tunnel { return *cmp.Or(b.link.Load(), new(Tunnel)) }

// Connected reports whether the tunnel is open.
func (b *Box) Connected() bool {
	link := b.Tunnel()
	return link != nil && !link.Ended()
}

// Disconnect closes the tunnel. The container goes on running.
func (b *Box) Disconnect() {
	if link := b.Tunnel(); link != nil {
		_ = link.Close()
	}
}

// Call makes one call to a box's guest. Whatever it answers is as untrusted as the agent.
func Call[In, Out any](ctx context.Context, b *Box, op wire.Op[In, Out], in In, exchange wire.Exchange) (out Out, err error) {
	link := b.Tunnel()
	if link == nil {
		return out, ErrNoTunnel
	}
	stream, err := link.Open()
	if err != nil {
		return out, ErrNoTunnel
	}
	out, err = op.Call(ctx, stream, in, exchange)
	if wire.IsBroken(err) {
		return out, ErrNoTunnel
	}
	return out, err
}
