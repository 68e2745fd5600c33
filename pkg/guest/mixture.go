//go:build linux

package guest

import (
	"bufio"
	"context"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/git"
	"forge/pkg/git/mixture"
	"forge/pkg/guest/unpack"
)

func compare(ctx context.Context, _ *wire.Conn, request guestapi.CompareRequest) (mixture.Changes, error) {
	return mixture.Compare(ctx, git.Runner{Dir: request.Dir}, request.Base, "HEAD", request.Rules)
}

func mix(ctx context.Context, conn *wire.Conn, request guestapi.MixRequest) (none wire.None, _ error) {
	repo, pack := git.Runner{Dir: request.Dir}, bufio.NewReader(conn.ReceiveStream(ctx))
	if start, _ := pack.Peek(1); len(start) > 0 {
		if err := unpack.Store(ctx, repo, pack); err != nil {
			return none, err
		}
	}
	return none, mixture.Mix(ctx, repo, request.Recipe, request.Rules)
}
