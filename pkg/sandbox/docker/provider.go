package docker

import (
	"context"
	"fmt"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/sandbox"
)

// startTimeout leaves time to copy a large home folder from the image into a new volume.
const startTimeout = 10 * time.Minute

// Address is the engine's.
func (e *Engine) Address() string { return e.Endpoint.Host }

// MayHold is true for any engine's address, because one engine can have several.
func (e *Engine) MayHold(address string) bool {
	return !strings.HasPrefix(address, sandbox.ClusterScheme)
}

// Traits implements sandbox.Provider.
func (e *Engine) Traits() sandbox.Traits {
	privilege := " is not rootless. The agent is never root; a rootless engine would add a layer"
	if e.Rootless() {
		privilege = " is rootless"
	}
	return sandbox.Traits{
		Kind: "engine", Introduction: "the engine at " + e.Address() + privilege, StartTimeout: startTimeout, Spares: true,
		LimitsRemedy: "A rootless engine needs cgroup v2, with systemd delegating the memory, pids and cpu controllers.",
	}
}

// CheckAccess has nothing to check: whoever reaches an engine may do all that it can.
func (e *Engine) CheckAccess(context.Context) error { return nil }

// Reopen is Run.
func (e *Engine) Reopen(ctx context.Context, spec sandbox.Spec) error {
	_, err := e.Run(ctx, spec)
	return err
}

// Connect implements sandbox.Provider.
func (e *Engine) Connect(ctx context.Context, name string) (sandbox.Tunnel, error) {
	return sandbox.Bridge(e.Stdio(ctx, name, guestapi.Program, "bridge"))
}

// CheckVolume implements sandbox.Provider.
func (e *Engine) CheckVolume(ctx context.Context, name string) error {
	if exists, err := e.HasVolume(ctx, name); exists || err != nil {
		return err
	}
	return fmt.Errorf("its volume was removed from the engine, so %w", sandbox.ErrVolumeGone)
}

// uncancelled is for making a container. The engine finishes a request that was cancelled,
// and the container would then escape the clean-up.
func uncancelled(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
}
