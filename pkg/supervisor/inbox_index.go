package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/gitea"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/index"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/problem"
)

const (
	lastKnown = "this is what was last known, because "
	// ownForgeInterval is how often a watch reads a forge that the user runs, which tells of no change.
	ownForgeInterval = time.Minute
	// retryInterval is how often a watch that is in doubt tries to catch up.
	retryInterval = 10 * time.Second
)

// indexName names the forge that an index is of. Each engine has a bundled forge of its own.
func indexName(forgeURL, engine string) string { return cmp.Or(forgeURL, engine) }

// refreshIndex brings the index of some of the forge's repositories up to date.
func (s *supervisor) refreshIndex(ctx context.Context, caller session.Caller, host api.Host, slugs ...string) error {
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
		return nil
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
	return err
}

// doubtOf words a failure to catch up for Overview.Doubt.
func doubtOf(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, gitea.ErrLost):
		return lastKnown + "the forge's volume was removed from the engine\n`forge list` in a repository restores it from forge's backup."
	}
	failure := problem.From(err)
	return strings.TrimSpace(lastKnown + failure.Cause + "\n" + failure.Remedy)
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

// keepUp tries again for as long as a watch is in doubt, and reads a forge that the user runs.
// It leaves alone a supervisor that has turned to another engine, forge or page.
func (s *supervisor) keepUp(ctx context.Context, host api.Host, doubt *atomic.Pointer[string]) {
	host.Yields = true
	for {
		before, after := *doubt.Load(), ""
		switch {
		case before != "" && sleep.For(ctx, retryInterval):
			host.Review = cmp.Or(s.host.Load(), &host).Review
			after = s.catchUp(ctx, session.Caller{}, host)
		case before == "" && host.Forge.URL != "" && sleep.For(ctx, ownForgeInterval):
			slugs, err := s.store.ForgeSlugs()
			if on := s.runtime.Load(); err == nil && on != nil && on.forge.Address() == host.Forge.URL {
				err = on.readForge(ctx, slugs)
			}
			after = doubtOf(err)
		default:
			return
		}
		if after != before && ctx.Err() == nil {
			doubt.Store(&after)
			s.store.Stream.Publish(events.Items())
		}
	}
}
