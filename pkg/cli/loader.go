package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/ssh"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/supervisor"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/workspace"
)

// needs says what a command cannot do without.
type needs struct {
	repository, engine bool
	// ownConnect keeps FORGE_SERVER from being reached, for a command that does so itself.
	ownConnect bool
	// offline keeps it from being asked even about a repository that is new to forge.
	offline bool
	// slug, if set, is the one repository whose settings may apply. In another, the command acts as if outside any.
	slug string
}

// env is where a command runs, and with what settings.
type env struct {
	// repo is nil outside a repository.
	repo   *workspace.Repository
	config config.Loaded
	link   control.Link
	// noEngine says why link has none.
	noEngine error
	// server is what FORGE_SERVER said of itself.
	server control.Machine
}

// hasState reports whether there is anything to ask the supervisor about, so that a command need not start one to hear "nothing".
func (s *env) hasState() bool {
	if s.link.Server != nil {
		return s.server.HasState
	}
	return supervisor.HasState(s.link.Paths)
}

// load finds the repository, reads the settings, and finds the engine. It starts nothing but ssh, if there is a server.
func (a *app) load(ctx context.Context, needs needs, flags ...config.Entry) (*env, error) {
	paths, err := config.FindPaths()
	if err != nil {
		return nil, err
	}
	s := &env{link: control.Link{Client: control.Client{Paths: paths}, Reporter: a.console, Answers: a.answers()}}
	files := []string{paths.File()}
	s.repo, err = workspace.Open(ctx, a.repoDir)
	if err == nil {
		if err := a.identify(ctx, paths, s.repo, needs); err != nil {
			return nil, err
		}
	} else if needs.repository || (a.repoDir != "." && !errors.Is(err, workspace.ErrNotRepository)) {
		return nil, err
	}
	if s.repo != nil && needs.slug != "" && s.repo.Slug != needs.slug {
		s.repo = nil
	}
	if s.repo != nil {
		s.link.Slug, files = s.repo.Slug, []string{paths.RepositoryFile(s.repo.Slug), paths.File()}
		api.AskCommit.Answer(s.link.Answers, s.repo.WriteCommit)
	}
	if s.config, err = config.Load(flags, os.Environ(), files...); err != nil {
		return nil, err
	}
	for _, warning := range s.config.Warnings {
		a.console.Notice(warning)
	}
	if s.config.Server == nil {
		s.link.Host, s.noEngine = findHost(s.config.Settings)
	} else if !needs.ownConnect {
		overridden, err := a.useServer(ctx, s)
		if err != nil {
			return nil, err
		}
		// Only a command that starts a session has flags, and only there do these settings matter.
		if len(flags) > 0 && len(overridden) > 0 {
			a.console.Notice(strings.Join(overridden, "\n"))
		}
	}
	if s.noEngine != nil && needs.engine {
		return nil, s.noEngine
	}
	return s, nil
}

// findHost describes this machine. Without an engine, it still gives the rest.
func findHost(settings config.Settings) (host api.Host, err error) {
	host = hostOf(settings)
	host.Engine, err = docker.Find(os.Getenv, docker.UsualSockets(os.Getenv))
	return host, err
}

// useServer turns a setting towards FORGE_SERVER, if that is set. From then on, what names a machine (the engine, Go, certificates,
// the proxy, Ollama) is the server's. It returns a notice for each setting of this machine that gave way.
func (a *app) useServer(ctx context.Context, s *env) (overridden []string, err error) {
	to := s.config.Server
	if to == nil {
		return nil, nil
	}
	if err := a.connect(ctx, *to); err != nil {
		return nil, err
	}
	machine, err := control.Ask(ctx, a.server, control.Describe, wire.None{})
	if err != nil {
		return nil, err
	}
	// The review page is the one thing that stays here.
	machine.Host.Review = pageAddress(ctx, s)
	s.link.Server, s.link.Host, s.server, s.noEngine = a.server, machine.Host, machine, nil
	if machine.NoEngine != nil {
		s.noEngine = a.server.Blame(machine.NoEngine)
	}
	return s.config.Adopt(machine.Settings), nil
}

// connect makes a.server the link to a server. It keeps the one that this command has opened already.
func (a *app) connect(ctx context.Context, to ssh.Destination) (err error) {
	if a.server != nil && a.server.To == to {
		return nil
	}
	a.server.Close()
	a.server, err = control.Connect(ctx, to, version(), a.console)
	return err
}

var errOffline = errors.New("the server was not asked")

// identify sets repo.Slug. While the state cannot be read, a repository that is new to forge has only a likely slug.
// That is enough to show or mend a setting, but not for a command that works on the repository.
func (a *app) identify(ctx context.Context, paths config.Paths, repo *workspace.Repository, needs needs) error {
	var serverErr error
	found, err := identity.Find(ctx, paths, repo, func(settings ...string) ([]model.Usage, error) {
		local, err := supervisor.Usage(ctx, paths)
		if err != nil {
			return nil, err
		}
		loaded, err := config.Load(nil, os.Environ(), settings...)
		if err != nil || loaded.Server == nil {
			return local, err
		}
		if needs.offline {
			return nil, errOffline
		}
		var remote []model.Usage
		remote, serverErr = a.usageOnServer(ctx, *loaded.Server, repo)
		return append(local, remote...), serverErr
	})
	switch {
	case err != nil:
		return err
	case found.UsageErr != nil && needs.repository:
		return found.UsageErr
	case found.UsageErr != nil && serverErr != nil && !needs.ownConnect:
		return serverErr // The command would only wait for it a second time.
	}
	for _, notice := range found.Notices {
		a.console.Notice(notice)
	}
	repo.Slug = found.Slug
	return nil
}

func (a *app) usageOnServer(ctx context.Context, to ssh.Destination, repo *workspace.Repository) ([]model.Usage, error) {
	if err := a.connect(ctx, to); err != nil {
		return nil, err
	}
	all, err := control.Ask(ctx, a.server, control.Usage, wire.None{})
	// A server also has the sessions of other workstations. Their folders are absent here, but were not moved.
	return slices.DeleteFunc(all, func(usage model.Usage) bool {
		return usage.Slug != identity.PathSlug(repo.CommonDir) && !slices.ContainsFunc(usage.Starts, onThisMachine)
	}), err
}

func onThisMachine(start model.UsageStart) bool {
	_, err := os.Stat(filepath.Dir(start.Path))
	return start.Path != "" && err == nil
}
