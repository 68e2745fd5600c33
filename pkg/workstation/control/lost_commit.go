package control

import (
	"context"
	"io"

	"forge/pkg/api/wire"

	"forge/pkg/api"
)

func (link Link) sendCommit(ctx context.Context, conn *wire.Conn, frame wire.Frame) error {
	lost, err := wire.Value[api.LostCommit](frame)
	if err != nil {
		return err
	}
	if link.WriteCommit == nil {
		return conn.Send(wire.End, nil)
	}
	pack, w := io.Pipe()
	defer func() { _ = pack.Close() }()
	go func() { w.CloseWithError(link.WriteCommit(ctx, lost, w)) }()
	return conn.SendStream(pack)
}
