package supervisor

import (
	"context"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/text/problem"
)

// handOver moves a PR's branch for the user, and then has the session's checkout follow.
func (c command) handOver(ctx context.Context, request api.HandOverRequest) (wire.None, error) {
	pull, err := c.review.Locate(ctx, c.slug, request.ID)
	if err != nil {
		return wire.None{}, err
	}
	branch, err := pull.Repo.Branch(pull.Head)
	if err != nil {
		return wire.None{}, err
	}
	if branch.Session == "" {
		return wire.None{}, problem.New(fmt.Sprintf("the branch of #%d is no session's", pull.ID), "Start a new session from your branch.")
	}
	pack := c.caller.Conn.ReceiveStream(ctx)
	// A command that goes away ends the pack. Once that is whole, the forge and the records must get to agree.
	ctx = context.WithoutCancel(ctx)
	if pull, err = c.review.Reopen(ctx, c.slug, pull.ID); err != nil {
		return wire.None{}, err
	}
	defer c.backup.Pushed(pull.Slug)
	err = c.sessions.HandOver(ctx, c.caller, branch, request, func() error { return c.review.AddCommits(ctx, pull, request, pack) })
	if err != nil {
		return wire.None{}, err
	}
	c.review.Recheck(ctx, pull.Repo, branch.Session)
	return wire.None{}, nil
}
