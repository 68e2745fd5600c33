//go:build linux

package guest

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"forge/pkg/api/wire"
	"forge/pkg/text/escape"
)

const (
	// maxBacklog is how much output waits for a viewer. Past it, the oldest is dropped.
	maxBacklog = 256 << 10
	// maxPipe is the most that a pipe can hold, so the most that a program can leave unread.
	maxPipe = 1 << 20
)

// viewer is a caller that is attached to a program.
type viewer struct {
	conn      *wire.Conn
	displaced chan struct{}
}

// output hands a program's output to its viewer, at the viewer's pace, and keeps it while there is none.
type output struct {
	mu          sync.Mutex
	viewer      *viewer
	backlog     []wire.Frame
	backlogSize int
	total       atomic.Int64
	// screen follows the modes that the program has put its terminal in, for a viewer that comes later.
	screen *escape.Filter
}

func (o *output) attach(conn *wire.Conn) *viewer {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.viewer != nil {
		close(o.viewer.displaced)
	}
	o.viewer = &viewer{conn: conn, displaced: make(chan struct{})}
	if o.screen != nil && o.screen.Modes.Replay() != "" {
		_ = conn.Send(wire.Data, []byte(o.screen.Modes.Replay()))
	}
	for _, frame := range o.backlog {
		_ = conn.Send(frame.Kind, frame.Payload)
	}
	o.backlog, o.backlogSize = nil, 0
	return o.viewer
}

func (o *output) takeBacklog() []wire.Frame {
	o.mu.Lock()
	defer o.mu.Unlock()
	backlog := o.backlog
	o.backlog, o.backlogSize = nil, 0
	return backlog
}

func (o *output) detach(leaving *viewer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.viewer == leaving {
		o.viewer = nil
	}
}

// pump delivers source until it ends. Once a read deadline passes, it delivers only what is already written.
func (o *output) pump(kind wire.Kind, source *os.File) {
	chunk := make([]byte, 64<<10)
	for {
		n, err := source.Read(chunk)
		o.deliver(kind, chunk[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			o.drain(kind, source, chunk)
		}
		if err != nil {
			return
		}
	}
}

func (o *output) drain(kind wire.Kind, source *os.File, chunk []byte) {
	raw, err := source.SyscallConn()
	if err != nil || source.SetReadDeadline(time.Time{}) != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) bool {
		for total := 0; total < maxPipe; {
			n, _ := syscall.Read(int(fd), chunk)
			if n <= 0 {
				break
			}
			o.deliver(kind, chunk[:n])
			total += n
		}
		return true
	})
}

func (o *output) deliver(kind wire.Kind, data []byte) {
	if len(data) == 0 {
		return
	}
	o.total.Add(int64(len(data)))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.screen != nil {
		o.screen.Pass(data)
	}
	for o.viewer != nil {
		// The lock is not held while sending, so that a stalled viewer can be displaced.
		viewer := o.viewer
		o.mu.Unlock()
		err := viewer.conn.Send(kind, data)
		o.mu.Lock()
		if err == nil {
			return
		}
		if o.viewer == viewer {
			o.viewer = nil
		}
	}
	o.backlog = append(o.backlog, wire.Frame{Kind: kind, Payload: slices.Clone(data)})
	for o.backlogSize += len(data); o.backlogSize > maxBacklog; o.backlog = o.backlog[1:] {
		o.backlogSize -= len(o.backlog[0].Payload)
	}
}
