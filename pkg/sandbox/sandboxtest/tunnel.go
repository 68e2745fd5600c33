package sandboxtest

import (
	"context"
	"net"

	"forge/pkg/api/wire"
)

// tunnel carries calls to a guest, which makes no requests of its own.
type tunnel struct {
	guest wire.Mux
	life  context.Context
	end   context.CancelFunc
}

type tunnelKey struct{}

// openTunnel returns one that ends with the supervisor or the container.
func openTunnel(supervisor context.Context, c *container) *tunnel {
	t := &tunnel{guest: c.guest}
	t.life, t.end = context.WithCancel(context.WithValue(c.life, tunnelKey{}, t))
	context.AfterFunc(supervisor, t.end)
	return t
}

// Cut ends the tunnel on which a guest's handler was called with ctx.
func Cut(ctx context.Context) { ctx.Value(tunnelKey{}).(*tunnel).end() }

func (t *tunnel) Open() (net.Conn, error) {
	near, far := net.Pipe()
	go t.guest.Serve(t.life, far)
	return near, t.life.Err()
}

func (t *tunnel) Accept() (net.Conn, error) {
	<-t.life.Done()
	return nil, net.ErrClosed
}

func (t *tunnel) Close() error {
	t.end()
	return nil
}

func (t *tunnel) Addr() net.Addr   { return &net.UnixAddr{} }
func (t *tunnel) Ended() bool      { return t.life.Err() != nil }
func (t *tunnel) Violation() error { return nil }
