package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/text/problem"
)

func (c command) sync(ctx context.Context, request api.SyncRequest) (api.Synced, error) {
	record, err := c.find(request.Session)
	if err != nil {
		return api.Synced{}, err
	}
	if record.Slug != c.slug {
		return api.Synced{}, problem.New("session "+record.Name+" belongs to "+record.Path,
			"Run this there, or name that folder with --repo.")
	}
	request.Session = record.Name
	return c.sessions.Sync(ctx, c.caller, request)
}
