package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/api/wire"
)

func (c command) createIssue(ctx context.Context, issue api.IssueRequest) (api.Item, error) {
	item, err := c.review.CreateIssue(context.WithoutCancel(ctx), c.slug, issue)
	return item.Item, err
}

func (c command) closeItem(ctx context.Context, id int64) (api.Item, error) {
	item, err := c.review.Close(context.WithoutCancel(ctx), c.slug, id)
	return item.Item, err
}

func (c command) reopenItem(ctx context.Context, id int64) (api.Item, error) {
	item, err := c.review.Reopen(context.WithoutCancel(ctx), c.slug, id)
	return item.Item, err
}

func (c command) listBases(ctx context.Context, _ wire.None) (map[string]api.Bases, error) {
	return c.review.Bases(ctx, c.slug)
}
