package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/gitea"
	"forge/pkg/supervisor/index"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/problem"
)

const (
	lastKnown = "this is what was last known, because "
	// ownForgeInterval is how often a watch reads a forge that the user runs, which tells of no change.
	ownForgeInterval = time.Minute
)

// indexName names the forge that an index is of. Each engine has a bundled forge of its own.
func indexName(forgeURL, engine string) string { return cmp.Or(forgeURL, engine) }

// refreshIndex brings the index of some of the forge's repositories up to date, or tells the caller why it cannot.
func (s *supervisor) refreshIndex(ctx context.Context, caller session.Caller, host api.Host, slugs ...string) {
	name, on := indexName(host.Forge.URL, host.Engine.Host), s.runtime.Load()
	stale := slices.DeleteFunc(slices.Clone(slugs), func(slug string) bool {
		switch {
		case host.Forge.URL != "":
			return false
		case on != nil && on.index.Name == name:
			return !on.index.Stale(slug)
		}
		return !index.Stale(s.store, name, slug)
	})
	if len(stale) == 0 {
		return
	}
	on, err := s.use(ctx, host)
	if err == nil {
		err = on.forge.CheckToken(ctx, host.Forge)
	}
	if err == nil && !on.forge.Connected() {
		caller.Progress("starting the forge")
		err = on.sessions.Planner.PrepareForge(ctx, caller, host.Images)
	}
	if err == nil {
		err = on.readForge(ctx, stale)
	}
	if errors.Is(err, gitea.ErrLost) {
		caller.Notice(lastKnown + "the forge's volume was removed from the engine\n`forge list` in a repository restores it from forge's backup.")
	} else if err != nil && ctx.Err() == nil {
		failure := problem.From(err)
		caller.Notice(strings.TrimSpace(lastKnown + failure.Cause + "\n" + failure.Remedy))
	}
}

// readForge goes on after a failure, and returns the first.
func (r *runtime) readForge(ctx context.Context, slugs []string) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, slug := range slugs {
		group.Go(func() error {
			return problem.Guard(func() error {
				if r.review.Unwatched {
					// Nothing tells of what the user did there.
					if err := r.review.Gather(ctx, slug); err != nil {
						return err
					}
					r.index.Doubt(slug)
				}
				return r.index.Refresh(ctx, slug)
			})
		})
	}
	return group.Wait()
}

// watchOwnForge leaves alone a supervisor that has turned to another forge.
func (s *supervisor) watchOwnForge(ctx context.Context, host api.Host) {
	for sleep.For(ctx, ownForgeInterval) {
		slugs, err := s.store.ForgeSlugs()
		if on := s.runtime.Load(); err == nil && on != nil && on.forge.Address() == host.Forge.URL {
			err = on.readForge(ctx, slugs)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot read the forge for the inbox", "error", err)
		}
	}
}
