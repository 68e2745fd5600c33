package session

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/internal/agent"
	"forge/pkg/internal/control"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/image"
	"forge/pkg/internal/ollama"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/store"
	"forge/pkg/internal/wire"
)

// plan is a launch whose agent, model and image are known to be there.
type plan struct {
	control.Launch
	program agent.Agent
	image   string
}

// preflight finds what can be wrong before anything of the session exists. The quick checks come first.
func (m *Manager) preflight(ctx context.Context, caller Caller, images image.Options, launch control.Launch) (p plan, err error) {
	p.Launch = launch
	if p.program, err = agent.Find(launch.Agent); err != nil {
		return p, err
	}
	if p.program.NeedsModel || launch.Model != "" {
		if p.Model, err = ollama.Choose(ctx, launch.OllamaURL, launch.Model, p.program.NeedsModel); err != nil {
			return p, err
		}
		if launch.Model == "" {
			caller.Notice("using the model " + p.Model + " (choose another with --model)")
		}
	}
	if err := m.ReadyForge(ctx, caller, images); err != nil {
		return p, err
	}
	p.image, err = m.Images.Sandbox(ctx, images, p.program, caller)
	return p, err
}

// ReadyForge makes sure of the forge's image. The forge itself starts when it is first used.
func (m *Manager) ReadyForge(ctx context.Context, caller Caller, images image.Options) error {
	built, err := m.Images.Forge(ctx, images, caller)
	if err != nil {
		return err
	}
	return m.Forge.UseImage(ctx, built)
}

func (p plan) describe(record *store.Session) {
	record.Agent, record.Model, record.OllamaURL, record.Author = p.Agent, p.Model, p.OllamaURL, p.Author
	record.Image, record.Limits, record.OnTerminal, record.Extras = p.image, p.Limits, p.Terminal != nil, p.Extras
	record.StatePaths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.StatePaths, p.program.State))))
}

// Start runs a new session, and unless it is detached stays with it as Attach does. A start that fails leaves nothing.
func (m *Manager) Start(ctx context.Context, caller Caller, images image.Options, slug string, start control.Start) (control.Outcome, error) {
	p, err := m.preflight(ctx, caller, images, start.Launch)
	if err != nil {
		return control.Outcome{}, err
	}
	record := store.Session{
		Name: start.Name, State: store.Starting, Workspace: store.Unsaved, StartedAt: time.Now(), Engine: m.Engine.Endpoint.Host,
		Path: start.Path, Slug: slug, ForgeSlug: slug, Commit: start.Commit, Local: start.Branch, Dir: path.Join(guestapi.Home, start.Folder),
	}
	p.describe(&record)
	s, err := m.reserve(record)
	if err != nil {
		return control.Outcome{}, err
	}
	if err := s.furnish(ctx, caller, p, func(ctx context.Context) error { return s.enterForge(ctx, caller, start) }); err != nil {
		s.forget()
		return control.Outcome{}, err
	}
	return s.launch(ctx, caller, p, p.Args, s.forget)
}

// furnish starts the sandbox while inForge readies the session's commit, and then makes the checkout.
func (s *live) furnish(ctx context.Context, caller Caller, p plan, inForge func(context.Context) error) error {
	caller.Progress("starting the sandbox")
	var pack io.ReadCloser
	var both errgroup.Group
	both.Go(func() error {
		if err := s.runContainer(ctx); err != nil {
			return problem.Wrap(err, "the sandbox did not start", "Check that the engine has free disk and memory, and accepts the limits in `forge config`.")
		}
		return nil
	})
	both.Go(func() error {
		if err := inForge(ctx); err != nil {
			return err
		}
		repo, err := s.repository(ctx)
		if err == nil {
			pack, err = repo.AsAgent().Pack(ctx, s.snapshot().Commit, nil)
		}
		return err
	})
	err := both.Wait()
	if pack != nil {
		defer func() { _ = pack.Close() }()
	}
	if err != nil {
		return err
	}
	s.openDoor()
	return s.prepare(ctx, caller, p, pack)
}

func (s *live) prepare(ctx context.Context, caller Caller, p plan, pack io.Reader) error {
	files, err := s.setUp(p)
	if err != nil {
		return err
	}
	record := s.snapshot()
	checkout := guestapi.Checkout{Dir: record.Dir, Commit: record.Commit, Base: record.Base, Branch: record.Branch, Author: p.Author, Files: files, Extras: p.Extras}
	_, err = call(ctx, s, guestapi.Prepare, checkout, wire.Exchange{Feed: func(ctx context.Context, guest *wire.Conn) error {
		if err := guest.SendStream(caller.counting("checking out", pack)); err != nil || p.Extras == nil {
			return err
		}
		extras, err := caller.ask(ctx, control.Need{Extras: true})
		if err != nil {
			return err
		}
		return guest.SendStream(caller.counting("copying your uncommitted work", extras))
	}})
	if err != nil {
		return problem.Wrap(err, "cannot make the checkout in the sandbox", "Check the engine's free disk, and try a larger --memory.")
	}
	return nil
}

// setUp notes the agent's environment, and returns the files of its home folder.
func (s *live) setUp(p plan) ([]guestapi.File, error) {
	record := s.snapshot()
	env, files, err := p.program.SetUp(agent.Place{Session: s.name, Dir: record.Dir, Branch: record.Branch, Base: record.Base, Model: p.Model})
	s.remember(func(record *store.Session) { record.Env = env })
	return files, err
}

// launch starts the agent. If it never does, undo runs and must release the session.
func (s *live) launch(ctx context.Context, caller Caller, p plan, args []string, undo func()) (control.Outcome, error) {
	// From here on there may be work, so a supervisor that finds this record must save it.
	err := s.update(func(record *store.Session) {
		record.State, record.Workspace, record.ExitCode, record.EndedAt, record.SaveError = store.Running, store.Unsaved, nil, time.Time{}, ""
	})
	record, started := s.snapshot(), false
	process := p.program.Process(p.Task, args)
	process.Dir, process.Env, process.Terminal, process.Detached = record.Dir, record.Env, p.Terminal, p.Detached
	exchange := caller.relay()
	relayOutput := exchange.OnFrame
	exchange.OnFrame = func(ctx context.Context, guest *wire.Conn, frame wire.Frame) error {
		if !started {
			started = true
			go s.watch()
			if err := wire.SendValue(caller.Conn, wire.Started, record); err != nil {
				return err
			}
		}
		return relayOutput(ctx, guest, frame)
	}
	var exit guestapi.Exit
	if err == nil {
		exit, err = call(ctx, s, guestapi.Launch, process, exchange)
	}
	switch {
	case !started:
		undo()
		return control.Outcome{}, fmt.Errorf("cannot start the agent: %w", err)
	case p.Detached:
		return control.Outcome{Session: record}, nil
	}
	return s.afterViewing(ctx, caller, exit, err)
}

// forget removes a session in which no agent has run.
func (s *live) forget() {
	defer s.release()
	s.disconnect()
	s.leftover = s.Engine.Discard(context.Background(), containerName(s.name))
	err := s.leftover
	if err == nil {
		err = s.Store.ForgetSession(s.name)
	}
	if err != nil {
		s.Log.Error("cannot remove a session that did not start", "session", s.name, "error", err)
	}
}
