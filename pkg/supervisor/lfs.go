package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/lfs"
)

func (c command) carriers(ctx context.Context, slug string) (map[string][]string, error) {
	repo, err := c.forge.Repository(ctx, slug)
	if err != nil {
		return nil, err
	}
	return repo.AsOwner().Carriers(ctx)
}

// addCarrier replaces whatever the session itself has put at that ref.
func (c command) addCarrier(ctx context.Context, carrier api.Carrier) (wire.None, error) {
	repo, err := c.forge.Repository(ctx, carrier.Slug)
	if err != nil {
		return wire.None{}, err
	}
	ref := lfs.RefPrefix(gateway.CheckpointPrefix(carrier.Session)) + carrier.OID
	refs, err := repo.AsOwner().RefsUnder(ctx, ref)
	if err != nil {
		return wire.None{}, err
	}
	update := gitwire.Update{Ref: ref, Old: refs.ID(ref), New: carrier.Commit}
	return wire.None{}, repo.AsAgent().Push(ctx, update, c.caller.Conn.ReceiveStream(ctx))
}
