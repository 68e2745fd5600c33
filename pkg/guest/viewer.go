//go:build linux

package guest

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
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

// suspendKey is Ctrl-Z in plain form, in kitty's protocol and in xterm's.
var suspendKey = regexp.MustCompile(`\x1a|\x1b\[122;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;122~`)

// serve passes a viewer's input to the program until the program exits, or the viewer leaves or is displaced.
func (p *process) serve(ctx context.Context, viewer *viewer) (guestapi.Exit, error) {
	defer p.output.detach(viewer)
	waiting := make(chan wire.Frame, 2*wire.Window)
	go func() {
		defer close(waiting)
		for frame, err := viewer.conn.Receive(ctx); err == nil; frame, err = viewer.conn.Receive(ctx) {
			if frame.Kind != wire.Resize {
				waiting <- frame
			} else if size, err := wire.Value[guestapi.Size](frame); err == nil {
				p.resize(size)
			}
		}
	}()
	go func() {
		for frame := range waiting {
			p.input(viewer, frame)
		}
	}()
	select {
	case <-p.done:
		return p.exit, nil
	case <-viewer.displaced:
		return guestapi.Exit{Displaced: true}, nil
	case <-ctx.Done():
		return guestapi.Exit{}, ctx.Err()
	}
}

// input ignores write errors: a program may close its input whenever it likes.
func (p *process) input(from *viewer, frame wire.Frame) {
	switch {
	case frame.Kind == wire.Data:
		p.typing.Lock()
		_, _ = p.stdin.Write(frame.Payload)
		p.typing.Unlock()
		p.inputSoFar.Add(int64(len(frame.Payload)))
		if p.terminal == nil {
			_ = from.conn.Send(wire.Taken, nil)
		} else if suspendKey.Match(frame.Payload) {
			go p.wake()
		}
	case frame.Kind == wire.End && p.terminal == nil:
		p.inputAtEnd.CompareAndSwap(nil, new(p.inputSoFar.Load()))
		_ = p.stdin.Close()
	}
}

// wake continues an agent that has suspended itself, since it has no shell above it to do that.
// A shell's own jobs are in other groups, and stay suspended.
func (p *process) wake() {
	for _, delay := range []time.Duration{200 * time.Millisecond, 2 * time.Second} {
		time.Sleep(delay)
		p.signal(syscall.SIGCONT)
	}
}
