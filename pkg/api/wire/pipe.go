package wire

import (
	"context"
	"io"
	"net"
)

// Pipe joins the call's two Data streams into one connection. Nothing else may receive from c.
func (c *Conn) Pipe(ctx context.Context) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, c.ReceiveStream(ctx))
		_ = far.Close()
	}()
	go func() { _ = c.SendStream(far) }()
	return near
}
