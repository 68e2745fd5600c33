package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/ssh"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/workspace"
)

// needs says what a command cannot do without.
type needs struct {
	repository, engine bool
	// sandbox marks a command that starts one. Only there does it matter that a server overrides a setting.
	sandbox bool
	// noConnect leaves FORGE_SERVER to the command, though it is still asked about a repository that is new to forge.
	// With offline, it is not asked even that.
	noConnect, offline bool
	// pathsOnly loads no repository and no settings.
	pathsOnly bool
	// slug, if set, is the one repository whose settings may apply. In another, the command acts as if outside any.
	slug string
}

// loader makes an env from the command line, the environment and the user's files.
type loader struct {
	console *ui.Console
	repoDir string
	flags   settingFlags
	lists   listFlags
	// server is the link to FORGE_SERVER, once a command has needed it.
	server *control.Server
}

// load finds the repository, reads the settings, and finds the engine. It starts nothing but ssh, if there is a server.
func (l *loader) load(ctx context.Context, needs needs) (*env, error) {
	paths, err := config.FindPaths()
	if err != nil {
		return nil, err
	}
	link := control.Link{Client: control.Client{Paths: paths}, Reporter: l.console, Answers: wire.Answers{}}
	e := &env{console: l.console, flags: l.flags, link: link, loader: l}
	api.AskCommit.Answer(link.Answers, func(context.Context, api.LostCommit, io.Writer) error { return nil })
	api.AskRefs.Answer(link.Answers, func(context.Context, string, io.Writer) error { return nil })
	api.AskDescends.Answer(link.Answers, func(context.Context, api.Ancestry) (bool, error) { return false, nil })
	if needs.pathsOnly {
		return e, nil
	}
	api.AskSources.Answer(e.link.Answers, e.writeSources)
	api.AskUser.Answer(e.link.Answers, func(ctx context.Context, question string) (bool, error) {
		return l.console.Confirm(ctx, "forge: "+question)
	})
	if e.repo, err = l.openRepository(ctx, paths, needs); err != nil {
		return nil, err
	}
	files := []string{paths.File()}
	if e.repo != nil {
		e.link.Slug = e.repo.Slug
		files = []string{paths.RepositoryFile(e.repo.Slug), paths.File()}
		api.AskCommit.Answer(e.link.Answers, e.repo.WriteCommit)
	}
	if e.config, err = config.Load(l.flags.entries(), os.Environ(), files...); err != nil {
		return nil, err
	}
	if e.config.Packages, err = l.lists.addPackages(e.config.Packages); err != nil {
		return nil, err
	}
	noticeEach(l.console, e.config.Warnings)
	if e.config.Server == nil {
		e.link.Host, e.noEngine = findHost(e.config.Settings)
		e.link.Host.Review = pageAddress(ctx, e)
	} else if !needs.noConnect {
		overridden, err := e.useServer(ctx)
		if err != nil {
			return nil, err
		}
		if needs.sandbox && len(overridden) > 0 {
			l.console.Notice(strings.Join(overridden, "\n"))
		}
	}
	if e.noEngine != nil && needs.engine {
		return nil, e.noEngine
	}
	return e, nil
}

// openRepository returns nil if there is none, and the command can do without.
func (l *loader) openRepository(ctx context.Context, paths config.Paths, needs needs) (*workspace.Repository, error) {
	repo, err := workspace.Open(ctx, l.repoDir)
	if err != nil {
		if needs.repository || (l.repoDir != "." && !errors.Is(err, workspace.ErrNotRepository)) {
			return nil, err
		}
		return nil, nil
	}
	if err := l.identify(ctx, paths, repo, needs); err != nil || (needs.slug != "" && repo.Slug != needs.slug) {
		return nil, err
	}
	return repo, nil
}

// identify sets repo.Slug. While the state cannot be read, a repository that is new to forge has only a likely slug.
// That is enough to show or mend a setting, but not for a command that works on the repository.
func (l *loader) identify(ctx context.Context, paths config.Paths, repo *workspace.Repository, needs needs) error {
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
			return nil, errors.New("the server was not asked")
		}
		var remote []model.Usage
		remote, serverErr = l.usageOnServer(ctx, *loaded.Server, repo)
		return append(local, remote...), serverErr
	})
	switch {
	case err != nil:
		return err
	case found.UsageErr != nil && needs.repository:
		return found.UsageErr
	case found.UsageErr != nil && serverErr != nil && !needs.noConnect:
		return serverErr // The command would only wait for it a second time.
	}
	noticeEach(l.console, found.Notices)
	repo.Slug = found.Slug
	return nil
}

func (l *loader) usageOnServer(ctx context.Context, to ssh.Destination, repo *workspace.Repository) ([]model.Usage, error) {
	if err := l.connect(ctx, to); err != nil {
		return nil, err
	}
	all, err := control.Ask(ctx, l.server, control.Usage, wire.None{})
	// A server also has the sessions of other workstations. Their folders are absent here, but were not moved.
	return slices.DeleteFunc(all, func(usage model.Usage) bool {
		return usage.Slug != identity.PathSlug(repo.CommonDir) && !slices.ContainsFunc(usage.Starts, onThisMachine)
	}), err
}

func onThisMachine(start model.UsageStart) bool {
	_, err := os.Stat(filepath.Dir(start.Path))
	return start.Path != "" && err == nil
}

// connect makes l.server the link to a server. It keeps the one that this command has opened already.
func (l *loader) connect(ctx context.Context, to ssh.Destination) (err error) {
	if l.server != nil && l.server.To == to {
		return nil
	}
	l.server.Close()
	l.server, err = control.Connect(ctx, to, version(), l.console)
	return err
}

// useServer connects to FORGE_SERVER, if that is set. From then on, the engine, Go, the certificates, the proxy and
// Ollama are the server's. It returns a notice for each setting of this machine that the server has overridden.
func (e *env) useServer(ctx context.Context) (overridden []string, err error) {
	if e.config.Server == nil {
		return nil, nil
	}
	if err := e.loader.connect(ctx, *e.config.Server); err != nil {
		return nil, err
	}
	server := e.loader.server
	if e.machine, err = control.Ask(ctx, server, control.Describe, wire.None{}); err != nil {
		return nil, err
	}
	e.link.Server, e.link.Host = server, e.machine.Host
	e.link.Host.Review = pageAddress(ctx, e) // The review page is the one thing that stays here.
	if e.machine.NoEngine != nil {
		e.noEngine = server.Blame(e.machine.NoEngine)
	}
	return e.config.Adopt(e.machine.Settings), nil
}
