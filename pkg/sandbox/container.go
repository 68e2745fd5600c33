// Package sandbox has the sealed containers that agents, checks and probes run in, whichever provider runs them.
package sandbox

import (
	"fmt"

	"forge/pkg/model"
)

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
}

// Container is one of the install's containers.
type Container struct {
	ID      string
	Name    string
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
