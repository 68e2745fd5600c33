package cli

import (
	"context"
	"io"

	"forge/pkg/api/wire"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"

	"forge/pkg/api"
)

// supply answers the supervisor's question about the user's repository.
func supply(ctx context.Context, repo *workspace.Repository, snapshot *workspace.Snapshot, need api.Need, w io.Writer) error {
	switch {
	case need.Extras:
		return snapshot.WriteExtras(ctx, w)
	case need.Ancestor == "":
		return snapshot.WritePack(ctx, need.Haves, w)
	case snapshot.Commit == snapshot.Head && repo.Descends(ctx, snapshot.Head, need.Ancestor):
		_, err := io.WriteString(w, "yes")
		return err
	}
	return nil
}

// callSupplying makes a call that asks about the repository as Run does, and joins no agent.
func callSupplying[In, Out any](ctx context.Context, a *app, s *setting, snapshot *workspace.Snapshot, op wire.Op[api.Request[In], Out], args In) (Out, error) {
	v := a.newView(s, api.Launch{})
	ctx, v.leave = context.WithCancelCause(ctx)
	defer v.leave(nil)
	v.supply = func(ctx context.Context, need api.Need, w io.Writer) error {
		return supply(ctx, s.repo, snapshot, need, w)
	}
	return control.Converse(ctx, s.link, op, args, wire.Exchange{OnFrame: v.receive})
}
