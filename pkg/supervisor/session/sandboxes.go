package session

import (
	"context"
	"io"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/docker"
	"forge/pkg/sandbox/kube"
)

// sandboxes is where sessions run: the engine, or a cluster. Each method means what it does on docker.Engine.
type sandboxes interface {
	// Address is what a session's record has as its Engine.
	Address() string
	// Run starts a sealed container. disk is the workspace's limit, or 0.
	Run(ctx context.Context, spec sandbox.Spec, disk int64) (string, error)
	Inspect(ctx context.Context, name string) (sandbox.Container, error)
	Names(ctx context.Context) (map[string]bool, error)
	Stdio(ctx context.Context, name string, command ...string) (io.ReadWriteCloser, error)
	Output(ctx context.Context, name string, command ...string) (string, error)
	Stop(ctx context.Context, name string, grace time.Duration) error
	Remove(ctx context.Context, name string) error
	Discard(ctx context.Context, name string) error
	HasVolume(ctx context.Context, name string) (bool, error)
	VolumeSize(ctx context.Context, name, image string) (int64, error)
}

type onEngine struct{ *docker.Engine }

func (e onEngine) Address() string { return e.Endpoint.Host }

func (e onEngine) Run(ctx context.Context, spec sandbox.Spec, _ int64) (string, error) {
	return e.Engine.Run(ctx, spec)
}

// Address says where the sessions run.
func (m *Manager) Address() string { return m.sandboxes.Address() }

// keptElsewhere reports a workspace that a change of runtime or cluster has put out of sight. It must not be taken for lost.
func (m *Manager) keptElsewhere(record model.Session) bool {
	return record.Workspace != model.WorkspaceRemoved && record.Engine != m.Address() && (m.Cluster != nil || kube.IsAddress(record.Engine))
}

func (s *live) spec() sandbox.Spec {
	record := s.snapshot()
	return sandbox.Spec{
		Name: containerName(s.name), Image: record.Image, Limits: record.Limits, VolumePath: guestapi.Home,
		Command: []string{guestapi.Program, "init", guestapi.Program, "serve"},
	}
}

// runContainer starts a sandbox on the session's volume, and opens its tunnel.
func (s *live) runContainer(ctx context.Context) error {
	spec := s.spec()
	traits, err := s.Engine.Traits(ctx, spec.Image)
	if err != nil {
		return err
	}
	spec.Masked = traits.Volumes
	id, err := s.sandboxes.Run(ctx, spec, s.snapshot().Budget[budget.Workspace])
	if err != nil {
		return err
	}
	s.remember(func(record *model.Session) { record.Container = id })
	return s.connect(ctx)
}

// runRescuer is runContainer for a sandbox in which no agent will start. A cluster that is full must not stand in its way.
func (s *live) runRescuer(ctx context.Context) error {
	if s.Cluster == nil {
		return s.runContainer(ctx)
	}
	if err := s.Cluster.Reopen(ctx, s.spec()); err != nil {
		return err
	}
	return s.connect(ctx)
}

func (s *live) measure(image string) (int64, error) {
	s.measuring.Lock()
	defer s.measuring.Unlock()
	if err := s.working.Err(); err != nil {
		return 0, err
	}
	return s.sandboxes.VolumeSize(s.working, containerName(s.name), image)
}

// discardSandbox lets a measurement end first. Its container would keep the volume, or make an empty one anew.
func (s *live) discardSandbox(ctx context.Context) error {
	s.stop()
	s.measuring.Lock()
	defer s.measuring.Unlock()
	s.leftover = s.sandboxes.Discard(ctx, containerName(s.name))
	return s.leftover
}

// plainImageSetting names an image that no repository had a say in, for an install that has no bundled forge.
const plainImageSetting model.Setting[string] = "plain image"

// readyMeasurer makes sure of what measuringImage will return.
func (m *Manager) readyMeasurer(ctx context.Context, caller Caller, images model.ImageOptions, choice model.Toolchain) error {
	if m.Forge.OwnURL() == "" || m.Cluster != nil || choice.Image == "" {
		return nil
	}
	layers, err := m.Images.Sandbox(ctx, images, model.AgentInstall{}, model.Toolchain{}, caller)
	if err != nil {
		return err
	}
	return plainImageSetting.Set(m.Store, layers[0])
}

// measuringImage is never one that the repository chose, which could have a du that lies.
func (m *Manager) measuringImage(record model.Session) string {
	if m.Forge.OwnURL() == "" {
		return m.Forge.Image()
	}
	if record.Toolchain.Image == "" {
		return record.Image
	}
	plain, _ := plainImageSetting.Get(m.Store)
	return plain
}
