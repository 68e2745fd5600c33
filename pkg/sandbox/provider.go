// Package sandbox has the sealed containers that agents, checks and probes run in, whichever provider runs them.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// ClusterScheme begins the address of a cluster.
const ClusterScheme = "kubernetes:"

// ImagePrefix begins the name of each image that forge builds. It is a local one, so that no engine looks for a missing image elsewhere.
const ImagePrefix = "localhost/forge/"

var (
	// ErrVolumeGone is, or is wrapped by, the error of a provider that no longer has a volume.
	ErrVolumeGone = errors.New("its volume was removed from the engine, so only the last checkpoint remains")
	// ErrRefused is wrapped by the error of a provider that answered no. Asking again would not help.
	ErrRefused = errors.New("the engine refuses")
)

// Provider runs one install's sealed containers: on an engine, or on a cluster.
// A name stands for a container, its sidecars and its volume. Removing what does not exist succeeds.
type Provider interface {
	// Address says where the containers run. A session's record has it as its Engine.
	Address() string
	// MayHold reports whether containers that were made at address can be this provider's.
	MayHold(address string) bool
	Traits() Traits
	Ping(ctx context.Context) error
	// CheckAccess fails if forge could make a container that it could not use or remove.
	CheckAccess(ctx context.Context) error
	// CheckSidecars fails if a container with this OCI runtime cannot have sidecars of these names.
	CheckSidecars(runtime string, names []string) error
	// Names lists those that have a container or a volume.
	Names(ctx context.Context) (map[string]bool, error)

	// Run starts a container, on its volume if it has one, and returns its id. If it fails, the caller removes what is left.
	Run(ctx context.Context, spec Spec) (id string, err error)
	// Reopen is Run on a volume that exists, for a container in which no agent will start.
	Reopen(ctx context.Context, spec Spec) error
	// Inspect returns the zero value if there is no container.
	Inspect(ctx context.Context, name string) (Container, error)
	// Connect opens a tunnel to the guest. It outlives ctx.
	Connect(ctx context.Context, name string) (Tunnel, error)
	// Output runs a command in a container, and returns what it printed.
	Output(ctx context.Context, name string, command ...string) (string, error)
	// Stop asks a container to end, and kills it after grace.
	Stop(ctx context.Context, name string, grace time.Duration) error
	// Remove removes a container, and keeps its volume. Discard removes both.
	Remove(ctx context.Context, name string) error
	Discard(ctx context.Context, name string) error

	// CheckVolume fails with ErrVolumeGone if there is no volume.
	CheckVolume(ctx context.Context, name string) error
	// VolumeSize returns the disk that a volume uses. image has a du that can be trusted.
	VolumeSize(ctx context.Context, name, image string) (int64, error)
}

// Traits are the ways in which providers differ for their users.
type Traits struct {
	// Kind is the provider's name in `forge doctor`, and Introduction what the user is told of it once.
	Kind, Introduction string
	// StartTimeout bounds Run and Reopen.
	StartTimeout time.Duration
	// Spares says that a container may be started ahead of its use.
	Spares bool
	// MeasuresInside says that VolumeSize needs no image.
	MeasuresInside bool
	// NetworkProof says how Run has shown a container to be cut off. It is empty if a container has no network at all.
	NetworkProof string
	// LimitsRemedy says what to do about limits that do not hold.
	LimitsRemedy string
}

// Tunnel carries calls to a guest, and the requests that the guest makes at its door.
type Tunnel interface {
	net.Listener
	Open() (net.Conn, error)
	Ended() bool
	// Violation is what the sandbox sent, if the tunnel was dropped for that.
	Violation() error
}

// Spec is what differs between forge's containers. Everything that seals them is the same for all.
type Spec struct {
	// Name is unique in the install. It also names the container's volume.
	Name    string
	Image   string
	Command []string
	// VolumePath is where the volume is mounted. The volume outlives the container.
	VolumePath string
	// Masked lists volumes of the image's own. They become memory, as they would otherwise be disk that no limit counts.
	Masked []string
	Limits model.Limits
	// Disk is the limit of the volume, or 0. A provider that can enforce one does so with room to spare.
	Disk int64
	// Logged keeps the end of the output. A sandbox's is not kept: the agent could fill the disk with it.
	Logged bool
	// Trusted says that neither an agent nor a repository's code will run there, so a mount that the engine adds does no harm.
	Trusted  bool
	Sidecars []Sidecar
}

// Sidecar is the container of a service. It is sealed as a sandbox is, has the same Limits to itself, and shares only its loopback.
type Sidecar struct {
	Name, Image string
	// Origin says what Image is made from. Unlike its name, that stays the same in a newer forge.
	Origin string
	// Hosts are names for the loopback.
	Hosts []string
	// Writable are folders in memory, which the container's user owns.
	Writable []string
}

// Command runs the guest, which starts the service when the sandbox tells it to.
func (s Sidecar) Command() []string {
	return []string{guestapi.SidecarProgram, "init", guestapi.SidecarProgram, "sidecar", s.Name}
}

func (s Sidecar) equal(other Sidecar) bool {
	return s.Name == other.Name && s.Image == other.Image && slices.Equal(s.Hosts, other.Hosts) && slices.Equal(s.Writable, other.Writable)
}

// LowPortsSysctl is set to 0, so that a service that is not root can listen on a port such as 80.
const LowPortsSysctl = "net.ipv4.ip_unprivileged_port_start"

// Container is one of the install's containers.
type Container struct {
	Image   string
	Running bool
}

// ExitError is a command that ran in a container, and failed.
type ExitError struct {
	Code   int
	Stderr string
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d: %s", e.Code, e.Stderr) }

// DefaultRuntime asks for the engine's own choice in so many words.
const DefaultRuntime = "none"
