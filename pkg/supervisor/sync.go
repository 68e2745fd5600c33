package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/text/problem"
)

func (c command) sync(ctx context.Context, name string) (api.Synced, error) {
	record, err := c.find(name)
	if err != nil {
		return api.Synced{}, err
	}
	if record.Slug != c.slug {
		return api.Synced{}, problem.New("session "+record.Name+" belongs to "+record.Path,
			"Run this there, or name that folder with --repo.")
	}
	return c.sessions.Sync(ctx, c.caller, record.Name)
}
