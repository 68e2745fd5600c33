//go:build linux

package guest

import (
	"context"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/git"
	"forge/pkg/guest/deliver"
)

func take(ctx context.Context, _ *wire.Conn, request guestapi.TakeRequest) (guestapi.TakeReply, error) {
	command, err := deliver.Take(ctx, git.Runner{Dir: request.Dir}, request.Incoming)
	return guestapi.TakeReply{Command: command}, err
}
