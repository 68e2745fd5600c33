//go:build linux

package guest

import (
	"context"
	"regexp"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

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
