package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/api/ssh"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/workspace"
)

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
