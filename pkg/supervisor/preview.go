package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
)

func (c command) preview(ctx context.Context, request api.PreviewRequest) (guestapi.Exit, error) {
	if request.Pull != nil {
		return c.previewPull(ctx, request)
	}
	record, err := c.find(request.Session)
	if err != nil {
		return guestapi.Exit{}, err
	}
	return c.sessions.Preview(ctx, c.caller, record.Name, request)
}

func (c command) previewPull(ctx context.Context, request api.PreviewRequest) (none guestapi.Exit, err error) {
	if err := c.prepareForge(ctx); err != nil {
		return none, err
	}
	if err := c.restore(ctx, false); err != nil {
		return none, err
	}
	pull, err := c.review.Locate(ctx, c.slug, request.Pull.ID)
	if err != nil {
		return none, err
	}
	on, err := pull.BaseCommit(ctx)
	if err != nil {
		return none, err
	}
	author, err := pull.Repo.Opener(pull.Number)
	if err != nil {
		return none, err
	}
	return c.sessions.Checker.Preview(ctx, c.caller, c.from.Images, request, on, author)
}
