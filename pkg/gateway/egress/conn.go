package egress

import (
	"bufio"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"forge/pkg/api/tunnel"
	"forge/pkg/text/problem"
)

// idleTimeout is how long a connection that asks nothing may hold its place.
const idleTimeout = 15 * time.Second

// bufferedConn is a connection of which some bytes have been read ahead.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

// Read gives the tunnel's timeout the usual form. An HTTP server ends each request with one,
// and TLS would take any other form as the end of the connection.
func (c *bufferedConn) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	if os.IsTimeout(err) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// outsideConn calls closed when it is closed.
type outsideConn struct {
	net.Conn
	closed func()
}

func (c *outsideConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func (c *outsideConn) CloseWrite() error {
	closeWrite(c.Conn)
	return nil
}

// closeWrite ends one direction. For a stream of the sandbox's tunnel, Close does just that.
func closeWrite(conn net.Conn) {
	if buffered, isBuffered := conn.(*bufferedConn); isBuffered {
		conn = buffered.Conn
	}
	if half, isHalf := conn.(interface{ CloseWrite() error }); isHalf {
		_ = half.CloseWrite()
	} else {
		_ = conn.Close()
	}
}

// cut ends both directions. A stream that is only closed goes on reading.
func cut(conn net.Conn) {
	_ = conn.SetDeadline(time.Now())
	_ = conn.Close()
}

// splice returns once both directions have ended, or one has failed.
func splice(inside, outside net.Conn) {
	var both sync.WaitGroup
	for _, ends := range [][2]net.Conn{{inside, outside}, {outside, inside}} {
		both.Go(func() {
			if err := tunnel.Copy(ends[0], ends[1]); err != nil {
				cut(inside)
				cut(outside)
			}
			closeWrite(ends[0])
		})
	}
	both.Wait()
}

// serveConn answers the requests on one connection, and returns once it has closed.
func serveConn(conn net.Conn, handler http.Handler) {
	listener := &singleListener{conn: make(chan net.Conn, 1), address: conn.LocalAddr()}
	listener.conn <- conn
	var handling sync.WaitGroup
	guarded := problem.GuardHTTP(handler)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handling.Add(1)
			defer handling.Done()
			guarded.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: idleTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 32 << 10, ErrorLog: log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(listener.conn)
			}
		},
	}
	_ = server.Serve(listener)
	handling.Wait() // A WebSocket goes on in its handler.
}

type singleListener struct {
	conn    chan net.Conn
	address net.Addr
}

func (l *singleListener) Accept() (net.Conn, error) {
	if conn, more := <-l.conn; more {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.address }
