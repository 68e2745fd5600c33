package session

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
)

// plan is a launch whose agent, model and image are known to be there.
type plan struct {
	api.Launch
	image  string
	layers []string
	server model.ModelServer
	// spare asks for a sandbox like this one to be kept ready, once the agent has started.
	spare bool
}

// preflight finds what can be wrong before anything of the session exists. The quick checks come first.
func (m *Manager) preflight(ctx context.Context, caller Caller, images model.ImageOptions, launch api.Launch) (p plan, err error) {
	p.Launch = launch
	if m.Cluster != nil {
		if err := m.Cluster.CheckAccess(ctx); err != nil {
			return p, err
		}
	}
	if err := m.chooseModel(ctx, caller, &p); err != nil {
		return p, err
	}
	if err := m.ReadyForge(ctx, caller, images); err != nil {
		return p, err
	}
	if err := m.readyMeasurer(ctx, caller, images, p.Toolchain); err != nil {
		return p, err
	}
	if p.layers, err = m.Images.Sandbox(ctx, images, p.Program.AgentInstall, p.Toolchain, caller); err != nil {
		return p, err
	}
	p.image = p.layers[len(p.layers)-1]
	return p, nil
}

// ReadyForge makes sure of the bundled forge's image. The forge itself starts when it is first used.
func (m *Manager) ReadyForge(ctx context.Context, caller Caller, images model.ImageOptions) error {
	if m.Forge.OwnURL() != "" {
		return nil
	}
	built, err := m.Images.Forge(ctx, images, caller)
	if err != nil {
		return err
	}
	return m.Forge.UseImage(ctx, built)
}

func (p plan) describe(record *model.Session) {
	record.Spec, record.Server = p.Spec, p.server
	record.Limit, record.RunAt, record.Streams = "", time.Now(), model.Streams{}
	record.Turn, record.Reviews, record.Intake, record.Outage = p.Turn.ID, p.Turn.Reviews, p.intake(), ""
	record.Warning = ""
	run := model.Run{Agent: p.Agent, Model: p.Model, Image: p.image}
	if p.Anthropic != nil {
		run.Model = cmp.Or(p.Model, "the agent's choice") + ", at Anthropic"
	}
	describeEgress(record, p)
	record.Runs = withOnce(record.Runs, run)
	record.Image, record.Layers, record.OnTerminal = p.image, p.layers, p.Terminal != nil
	record.StatePaths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.StatePaths, p.Program.State))))
}

func withOnce[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(slices.Clip(list), value)
}

// Start runs a new session, and unless it is detached stays with it as Attach does. A start that fails leaves nothing.
func (m *Manager) Start(ctx context.Context, caller Caller, images model.ImageOptions, slug string, start api.StartRequest) (Outcome, error) {
	starting, attempt := m.begin(ctx, slug, start.Name)
	defer m.end(attempt)
	p, err := m.preflight(starting, caller, images, start.Launch)
	if err = cmp.Or(context.Cause(starting), err); err != nil {
		return Outcome{}, err
	}
	record := model.Session{
		Name: start.Name, State: model.Starting, Workspace: model.WorkspaceUnsaved, StartedAt: time.Now(), Engine: m.Address(),
		Path: start.Path, Slug: slug, ForgeSlug: slug, Commit: start.Commit, Local: start.Branch, Dir: path.Join(guestapi.Home, start.Folder),
	}
	p.describe(&record)
	s, err := m.reserveReady(starting, record, start.Spare)
	if err != nil {
		return Outcome{}, err
	}
	m.bind(attempt, s)
	err = s.furnish(starting, caller, p, func(ctx context.Context) error { return s.enterForge(ctx, caller, start) })
	if err = cmp.Or(context.Cause(starting), err); err != nil {
		s.forget()
		return Outcome{}, err
	}
	p.spare = start.Spare && start.Name == ""
	return s.launch(ctx, caller, p, p.Args, s.forget)
}

// furnish starts the sandbox while inForge readies the session's commit, and then makes the checkout.
func (s *live) furnish(ctx context.Context, caller Caller, p plan, inForge func(context.Context) error) error {
	caller.Progress("starting the sandbox")
	var pack io.ReadCloser
	var both errgroup.Group
	both.Go(func() error {
		if !s.connected() {
			if err := s.runContainer(ctx); err != nil {
				return problem.Wrap(err, "the sandbox did not start",
					cmp.Or(problem.From(err).Remedy, "Check that the engine has free disk and memory, and accepts the limits in `forge config`."))
			}
		}
		s.tellLimits(ctx, caller)
		return nil
	})
	openPack := func() error {
		repo, err := s.repository(ctx)
		if err == nil {
			pack, err = repo.AsAgent().Pack(ctx, s.snapshot().Commit, nil)
		}
		return err
	}
	// A forge that the user runs drops a reply that is left unread for half a minute, and a pod can take longer to start.
	packWaits := s.Forge.OwnURL() == ""
	both.Go(func() error {
		if err := inForge(ctx); err != nil || !packWaits {
			return err
		}
		return openPack()
	})
	err := both.Wait()
	if err == nil && !packWaits {
		err = openPack()
	}
	if pack != nil {
		defer func() { _ = pack.Close() }()
	}
	if err != nil {
		return err
	}
	if err := s.admit(ctx, caller, p); err != nil {
		return err
	}
	return s.prepare(ctx, caller, p, pack)
}

func (s *live) prepare(ctx context.Context, caller Caller, p plan, pack io.Reader) error {
	files, err := s.setUp(p)
	if err != nil {
		return err
	}
	record := s.snapshot()
	checkout := guestapi.Checkout{Dir: record.Dir, Commit: record.Commit, Base: record.Base, Branch: record.Branch, Author: p.Author, Files: files, Extras: p.Extras, Fork: p.Turn.Fork}
	_, err = call(ctx, s, guestapi.Prepare, checkout, wire.Exchange{Feed: func(ctx context.Context, guest *wire.Conn) error {
		if err := guest.SendStream(caller.counting("checking out", pack)); err != nil || p.Extras == nil {
			return err
		}
		extras, err := caller.Extras(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = extras.Close() }()
		return guest.SendStream(caller.counting("copying your uncommitted work", extras))
	}})
	if err != nil {
		return problem.Wrap(err, "cannot make the checkout in the sandbox", "Check the engine's free disk, and try a larger --memory.")
	}
	return nil
}

func (p plan) place(record model.Session) agent.Place {
	return agent.Place{
		Session: record.Name, Dir: record.Dir, Branch: record.Branch, Base: record.Base, Plan: p.Plan, Reviews: p.Turn.Reviews,
		Model: p.Model, Window: p.server.Window, Anthropic: p.server.Anthropic, Local: p.server.URL != "" && !p.server.Anthropic,
	}
}

// setUp notes the agent's environment, and returns the files of its home folder.
func (s *live) setUp(p plan) ([]guestapi.File, error) {
	env, files, err := agent.SetUp(p.Program, p.place(s.snapshot()), p.Own)
	s.remember(func(record *model.Session) { record.Env = append(guestapi.ProxyEnv(), env...) })
	return files, err
}
