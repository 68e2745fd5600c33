// Package tunnel multiplexes streams over the stdio of a process in a container.
package tunnel

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// maxStreams times the window bounds what a peer can make the other end buffer.
	maxStreams = 256
	// window is what a stream may have on its way. With less, the engine's delay holds bulk data below 100 MB/s.
	window  = 1 << 20
	backlog = 64
)

// Tunnel is one end. It is a net.Listener for the streams that the other end opens.
type Tunnel struct {
	session   *yamux.Session
	violation atomic.Pointer[error]
}

// Outside returns the supervisor's end, which trusts nothing that it reads.
func Outside(stdio io.ReadWriteCloser) *Tunnel {
	return start(yamux.Client, &pingGuard{ReadWriteCloser: stdio})
}

// Inside returns the guest's end.
func Inside(stdio io.ReadWriteCloser) *Tunnel {
	return start(yamux.Server, stdio)
}

func start(end func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), stdio io.ReadWriteCloser) *Tunnel {
	config := yamux.DefaultConfig()
	config.AcceptBacklog = backlog
	config.MaxStreamWindowSize = window
	config.LogOutput = io.Discard
	// A dead peer shows as the end of its stdio. Timers would also fire after a laptop's sleep.
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = 2 * time.Minute
	session, err := end(&wholeFrames{ReadWriteCloser: stdio}, config)
	if err != nil {
		panic(err) // Only an invalid config fails, and this one is constant.
	}
	return &Tunnel{session: session}
}

// Open starts a stream. Closing it ends only the writing side, as TCP's shutdown does.
func (t *Tunnel) Open() (net.Conn, error) { return t.session.Open() }

// Streams counts those that either end has not closed.
func (t *Tunnel) Streams() int { return t.session.NumStreams() }

// Accept returns the peer's next stream. A peer that holds too many loses the tunnel.
func (t *Tunnel) Accept() (net.Conn, error) {
	stream, err := t.session.Accept()
	if err == nil && t.session.NumStreams() > maxStreams {
		err = fmt.Errorf("the peer holds too many streams: the limit is %d", maxStreams)
		t.violation.Store(&err)
		return nil, errors.Join(err, t.Close())
	}
	return stream, err
}

// Violation returns what the peer did that ended the tunnel, or nil if it has not ended or was only cut.
func (t *Tunnel) Violation() error {
	if stored := t.violation.Load(); stored != nil || !t.Ended() {
		return *cmp.Or(stored, new(error))
	}
	breaches := []error{
		errPing, yamux.ErrInvalidVersion, yamux.ErrInvalidMsgType,
		yamux.ErrDuplicateStream, yamux.ErrRecvWindowExceeded, yamux.ErrUnexpectedFlag,
	}
	// Accept gives either the cause of the end or, at random, the failure of a stream that was waiting.
	for range backlog + 1 {
		_, err := t.session.Accept()
		if slices.ContainsFunc(breaches, func(breach error) bool { return errors.Is(err, breach) }) {
			return fmt.Errorf("the peer broke the tunnel's protocol: %w", err)
		}
	}
	return nil
}

// Addr completes net.Listener.
func (t *Tunnel) Addr() net.Addr { return t.session.Addr() }

// Close ends every stream.
func (t *Tunnel) Close() error { return t.session.Close() }

// Done is closed once the tunnel has ended.
func (t *Tunnel) Done() <-chan struct{} { return t.session.CloseChan() }

// Ended reports whether the tunnel has ended.
func (t *Tunnel) Ended() bool { return t.session.IsClosed() }
