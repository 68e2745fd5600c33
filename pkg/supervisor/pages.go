package supervisor

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"forge/pkg/api/wire"
)

// servePages is the supervisor's end of one call of Pages.
func servePages(ctx context.Context, caller *wire.Conn, pages http.Handler) error {
	near, far := net.Pipe()
	defer func() { _ = far.Close() }()
	server := &http.Server{Handler: pages, ReadHeaderTimeout: 30 * time.Second}
	// Serve ends at the second Accept, and the connection goes on.
	_ = server.Serve(&oneConn{Conn: near})
	go func() {
		_, _ = io.Copy(far, caller.ReceiveStream(ctx))
		_ = far.Close()
	}()
	return caller.SendStream(far)
}

// oneConn is a listener with a single connection.
type oneConn struct {
	net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.Conn, nil
}

func (l *oneConn) Addr() net.Addr { return l.LocalAddr() }

func (l *oneConn) Close() error { return nil }
