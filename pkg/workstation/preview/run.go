package preview

import (
	"bytes"
	"context"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/text/pattern"
	"forge/pkg/workstation/control"
)

// Exited is the end of a preview whose command has exited, with this code.
type Exited int

func (code Exited) Error() string { return fmt.Sprintf("the command exited with %d", int(code)) }

// Run calls use with the sandbox of a request, once that is ready. The preview lasts until use returns, or the sandbox's
// end does, which cancels use. say gets the command's output, which is untrusted.
func Run(ctx context.Context, link control.Link, request api.PreviewRequest, say func(string), use func(context.Context, *Sandbox) error) error {
	near, far := net.Pipe()
	lasting, end := context.WithCancel(ctx)
	defer end()
	// A guest can stall the inner tunnel, and with it the write below, which would then outlast Ctrl-C.
	context.AfterFunc(lasting, func() { _ = near.Close() })
	ready := make(chan struct{})
	// Until the start, the call's Data belongs to the answers to call-backs.
	feed := func(ctx context.Context, conn *wire.Conn) error {
		select {
		case <-ready:
			return conn.SendStream(far)
		case <-ctx.Done():
			return nil
		}
	}
	var using errgroup.Group
	output, started := lines{say: say}, false
	exit, err := control.Converse(lasting, link, api.Preview, request, feed, func(frame wire.Frame) error {
		switch {
		case frame.Kind == wire.Started && !started:
			started = true
			close(ready)
			using.Go(func() error {
				defer end()
				return use(lasting, Reach(near))
			})
		case frame.Kind == wire.Data && started:
			_, _ = far.Write(frame.Payload)
		case frame.Kind == wire.Stderr:
			output.add(frame.Payload)
		}
		return nil
	})
	output.end()
	usedUp := lasting.Err() != nil
	end()
	switch useErr := using.Wait(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case usedUp:
		return useErr
	case err != nil:
		return err
	}
	return Exited(exit.Code)
}

const maxLine = 16 << 10

// styling is what sets a colour or moves the cursor. It is dropped, where any other control is spelled out later.
var styling = pattern.Lazy(`\x1b\[[0-9;?]*[A-Za-z]|\x1bc`)

// lines passes on a command's output in whole lines. Each has a mark, so that none passes for a message of forge's.
type lines struct {
	say     func(string)
	pending []byte
}

func (l *lines) add(data []byte) {
	l.pending = append(l.pending, data...)
	whole := bytes.LastIndexByte(l.pending, '\n') + 1
	if len(l.pending)-whole > maxLine {
		whole = len(l.pending)
	}
	var text []byte
	for line := range bytes.Lines(styling().ReplaceAll(l.pending[:whole], nil)) {
		line = bytes.TrimRight(line, "\r\n")
		// A terminal would show only what follows the last return.
		text = fmt.Appendf(text, "│ %s\n", line[bytes.LastIndexByte(line, '\r')+1:])
	}
	l.pending = l.pending[whole:]
	if len(text) > 0 {
		l.say(string(text))
	}
}

func (l *lines) end() {
	if len(l.pending) > 0 {
		l.add([]byte("\n"))
	}
}
