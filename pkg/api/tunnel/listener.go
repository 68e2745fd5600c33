package tunnel

import "net"

// Listener returns one that accepts conn, and then fails. So an HTTP server's Serve returns at once,
// and conn is served until it is closed.
func Listener(conn net.Conn) net.Listener { return &oneConn{conn: conn} }

type oneConn struct {
	conn  net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConn) Close() error { return nil }

func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
