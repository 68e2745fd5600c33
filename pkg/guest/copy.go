//go:build linux

package guest

import (
	"context"
	"os"
	"path/filepath"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/guest/transfer"
	"forge/pkg/guest/unpack"
)

func handleCopies(mux wire.Mux) {
	guestapi.CopyIn.Handle(mux, copyIn)
	guestapi.CopyOut.Handle(mux, func(_ context.Context, conn *wire.Conn, source string) (wire.None, error) {
		return wire.None{}, transfer.Pack(conn.Writer(wire.Data), source)
	})
}

func copyIn(ctx context.Context, conn *wire.Conn, request guestapi.CopyRequest) (reply guestapi.CopyReply, err error) {
	if request.Path == guestapi.PastedDir {
		if err := os.MkdirAll(guestapi.PastedDir, 0o700); err != nil {
			return reply, err
		}
	}
	staged, err := transfer.Stage(conn.ReceiveStream(ctx), request.Path, request.Name)
	if err != nil {
		return reply, err
	}
	defer staged.Close()
	if len(staged.Replaces) > 0 && !request.Replace {
		return guestapi.CopyReply{Target: staged.Target, InTheWay: staged.Replaces}, nil
	}
	var secrets []string
	for _, name := range request.Secrets {
		fromCheckout, err := filepath.Rel(request.Dir, filepath.Join(staged.Target, name))
		if err != nil {
			return reply, err
		}
		secrets = append(secrets, fromCheckout)
	}
	if err := unpack.KeepOut(ctx, request.Dir, secrets); err != nil {
		return reply, err
	}
	return guestapi.CopyReply{Target: staged.Target, Left: staged.Left}, staged.Commit()
}
