package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/api/wire"
)

func (c command) list(ctx context.Context, _ wire.None) ([]api.Item, error) {
	return c.review.List(ctx, c.slug)
}

func (c command) pagePath(ctx context.Context, id int64) (string, error) {
	return c.review.PagePath(ctx, c.slug, id)
}

func (c command) details(ctx context.Context, id int64) (api.ItemDetails, error) {
	return c.review.Details(ctx, c.slug, id)
}

func (c command) examine(ctx context.Context, id int64) (api.ItemDetails, error) {
	return c.review.Examine(ctx, c.slug, id)
}

func (c command) survey(ctx context.Context, _ wire.None) ([]api.Item, error) {
	return c.review.Survey(ctx, c.slug, func(details api.ItemDetails) error {
		return wire.SendValue(c.caller.Conn, wire.Data, details)
	})
}

func (c command) pack(ctx context.Context, request api.PackRequest) (wire.None, error) {
	repo, err := c.forge.Repository(ctx, request.Slug)
	if err != nil {
		return wire.None{}, err
	}
	pack, err := repo.AsOwner().Pack(ctx, request.Want, request.Haves, request.More...)
	if err != nil {
		return wire.None{}, err
	}
	defer func() { _ = pack.Close() }()
	return wire.None{}, c.caller.Conn.SendStream(pack)
}

func (c command) show(ctx context.Context, request api.ShowRequest) (wire.None, error) {
	return wire.None{}, c.review.Show(ctx, c.slug, request)
}

func (c command) judge(ctx context.Context, request api.VerdictRequest) (api.Item, error) {
	return c.review.Judge(context.WithoutCancel(ctx), c.slug, request)
}

func (c command) journal(ctx context.Context, entry api.JournalRequest) (wire.None, error) {
	return wire.None{}, c.review.Journal(ctx, c.slug, entry)
}

func (c command) conclude(ctx context.Context, id int64) (api.Item, error) {
	return c.review.Conclude(context.WithoutCancel(ctx), c.slug, id)
}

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
