package supervisor

import (
	"context"
	"fmt"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/setupcache"
)

func (c command) setUp(ctx context.Context, request api.SetupRequest) (none wire.None, err error) {
	var from model.BaseCommit
	unpin := func() {}
	err = c.sessions.Bases.Import(ctx, c.caller, c.slug, request.StartRequest, func(on model.BaseCommit) {
		from, unpin = on, c.sessions.Bases.Pin(on)
	})
	defer unpin()
	if err != nil {
		return none, err
	}
	began := time.Now()
	if _, err := c.sessions.Setups.Provide(ctx, c.caller, c.from.Images, request, from); err != nil || !request.Rebuild {
		return none, err
	}
	// The spare and the repository's other results may all stem from the one that was replaced.
	c.sessions.DropSpare()
	entries, err := c.results.List()
	for _, entry := range entries {
		// A result for an agent's branch replaces none of the user's.
		isReplaced := entry.Made.Before(began) && (request.AgentsBranch == "" || entry.Source != "")
		if err == nil && entry.Slug == from.ForgeSlug && isReplaced {
			err = c.results.Remove(entry)
		}
	}
	return none, err
}

// pruneResults covers those that no sandbox has started from lately.
func (c command) pruneResults(request api.PruneRequest, records []model.Session) (leftovers []api.Leftover, err error) {
	entries, err := c.results.List()
	for _, entry := range entries {
		if entry.Used.After(request.Before) {
			continue
		}
		leftover := api.Leftover{Kind: "set-up", Name: fmt.Sprintf("%s-%.8s", entry.Slug, entry.File), Size: entry.Size}
		for _, record := range records {
			if record.ForgeSlug == entry.Slug {
				leftover.Repo = record.Path
			}
		}
		if request.Apply {
			if err := c.results.Remove(entry); err != nil {
				leftover.Kept = err.Error()
			}
		}
		leftovers = append(leftovers, leftover)
	}
	return leftovers, err
}

func checkResults(cache *setupcache.Cache, limit int64) api.Finding {
	const name = "cache"
	entries, err := cache.List()
	if err != nil {
		return api.Failed(name, api.Warn, err)
	}
	var size int64
	for _, entry := range entries {
		size += entry.Size
	}
	found := api.Finding{Name: name, State: api.Pass, Detail: fmt.Sprintf("set-ups use %s of %s (results: %d)",
		units.BytesSize(float64(size)), units.BytesSize(float64(limit)), len(entries))}
	if size > limit {
		found.State, found.Remedy = api.Warn, "The next set-up removes the oldest. `forge prune` lists those that are not in use."
	}
	return found
}
