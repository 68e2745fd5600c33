package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/sandbox/docker"
	"forge/pkg/supervisor"
	"forge/pkg/workstation/control"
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
