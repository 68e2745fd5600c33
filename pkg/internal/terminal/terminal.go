// Package terminal joins the user's streams to a program in a sandbox.
package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"forge/pkg/internal/escape"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/ui"
	"forge/pkg/internal/wire"
)

// DetachKey leaves a session running.
const DetachKey = "Ctrl-]"

// ErrDetached ends a call when the user presses DetachKey.
var ErrDetached = errors.New("detached")

// detachSequence is DetachKey in plain form, in kitty's protocol with any lock key on, and in xterm's.
var detachSequence = regexp.MustCompile(`\x1d|\x1b\[93;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;93~`)

// Describe returns the user's terminal, or nil unless both input and output are one.
func Describe(console *ui.Console) *guestapi.Terminal {
	if ui.Terminal(console.In) == nil || ui.Terminal(console.Out) == nil {
		return nil
	}
	return Assume(console)
}

// Assume is Describe for a program that will be attached to later, perhaps from elsewhere.
func Assume(console *ui.Console) *guestapi.Terminal {
	described := &guestapi.Terminal{Size: Size(console)}
	if described.Size.Rows == 0 {
		described.Size = guestapi.Size{Rows: 24, Columns: 80}
	}
	for _, name := range []string{"TERM", "COLORTERM", "COLORFGBG", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "NO_COLOR"} {
		if value := os.Getenv(name); value != "" {
			described.Env = append(described.Env, name+"="+value)
		}
	}
	return described
}

// Size returns the terminal's size, or zeros if there is none.
func Size(console *ui.Console) guestapi.Size {
	out := ui.Terminal(console.Out)
	if out == nil {
		return guestapi.Size{}
	}
	columns, rows, _ := term.GetSize(int(out.Fd()))
	return guestapi.Size{Rows: uint16(rows), Columns: uint16(columns)} // #nosec G115 -- the kernel keeps these in 16 bits
}

// Options say how a Bridge treats its streams.
type Options struct {
	// Raw hands every key to a program that has a pseudo-terminal.
	Raw bool
	// Detachable watches for DetachKey.
	Detachable bool
	// Passthrough lets every escape sequence reach the terminal.
	Passthrough bool
}

// Bridge carries one program's streams, over as many calls as it takes.
type Bridge struct {
	console  *ui.Console
	options  Options
	restore  func()
	out, err screen

	reading sync.Once
	input   chan []byte
	// fed is false while input is read for questions alone.
	fed atomic.Bool
	// taken holds one token for each frame that the program has been given.
	taken       chan struct{}
	sent, shown atomic.Int64

	// showing is held by a question, and diverted then takes the keys. redraw follows it.
	showing  sync.Mutex
	diverted atomic.Pointer[chan []byte]
	redraw   chan struct{}
}

// Open returns a bridge. The caller closes it, which puts the terminal back.
func Open(console *ui.Console, options Options) (*Bridge, error) {
	console.Done()
	b := &Bridge{
		console: console, options: options, restore: func() {}, input: make(chan []byte), taken: make(chan struct{}, 2*wire.Window),
		redraw: make(chan struct{}, 1),
		out:    screen{to: console.Out, isTerminal: ui.Terminal(console.Out) != nil, passthrough: options.Passthrough},
		err:    screen{to: console.Err, isTerminal: ui.Terminal(console.Err) != nil, passthrough: options.Passthrough},
	}
	if in := ui.Terminal(console.In); in != nil && options.Raw {
		cooked, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return nil, err
		}
		b.restore = func() { _ = term.Restore(int(in.Fd()), cooked) }
	}
	return b, nil
}

// Close undoes what the program and the bridge did to the terminal.
func (b *Bridge) Close() {
	b.showing.Lock()
	defer b.showing.Unlock()
	b.out.reset()
	b.err.reset()
	b.restore()
	b.restore = func() {}
}

// Whole reports whether the bridge has carried every byte that the program counted.
func (b *Bridge) Whole(streams guestapi.Streams) bool {
	return b.shown.Load() >= streams.Output && (streams.Input == nil || *streams.Input >= b.sent.Load())
}

// Show takes a frame from the program.
func (b *Bridge) Show(frame wire.Frame) error {
	if frame.Kind == wire.Taken {
		select {
		case b.taken <- struct{}{}:
		default:
		}
		return nil
	}
	b.showing.Lock()
	defer b.showing.Unlock()
	if b.shown.Add(int64(len(frame.Payload))); frame.Kind == wire.Stderr {
		return b.err.write(frame.Payload)
	}
	return b.out.write(frame.Payload)
}

// Feed sends input and changes of size until ctx ends.
func (b *Bridge) Feed(ctx context.Context, conn *wire.Conn) error {
	b.fed.Store(true)
	b.reading.Do(func() { go b.read() })
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	// The window may have changed while the sandbox started.
	err := wire.SendValue(conn, wire.Resize, Size(b.console))
	for ended, onTheWay := false, 0; err == nil; {
		input := b.input
		if ended || (onTheWay >= wire.Window && !b.options.Raw) {
			input = nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-b.taken:
			onTheWay = max(onTheWay-1, 0)
		case <-resized:
			err = wire.SendValue(conn, wire.Resize, Size(b.console))
		case <-b.redraw:
			// A full-screen program redraws only when it sees its size change. The true size follows.
			size := Size(b.console)
			size.Columns = max(size.Columns, 2) - 1
			err = wire.SendValue(conn, wire.Resize, size)
			time.AfterFunc(100*time.Millisecond, func() { _ = wire.SendValue(conn, wire.Resize, Size(b.console)) })
		case chunk, open := <-input:
			switch {
			case !open:
				ended, err = true, conn.Send(wire.End, nil)
			case b.options.Detachable && b.options.Raw && detachSequence.Match(chunk):
				return ErrDetached
			default:
				b.sent.Add(int64(len(chunk)))
				onTheWay, err = onTheWay+1, conn.Send(wire.Data, chunk)
			}
		}
	}
	return err
}

func (b *Bridge) read() {
	defer close(b.input)
	for chunk := make([]byte, 32<<10); ; {
		n, err := b.console.In.Read(chunk)
		if question := b.diverted.Load(); question != nil {
			select {
			case *question <- bytes.Clone(chunk[:n]):
			default:
			}
		} else if n > 0 && b.fed.Load() {
			b.input <- bytes.Clone(chunk[:n])
		}
		if err != nil {
			return
		}
	}
}

// screen is one output stream. A file or a pipe gets the program's bytes as they are.
type screen struct {
	to                      io.Writer
	isTerminal, passthrough bool
	filter                  escape.Filter
}

func (s *screen) write(data []byte) error {
	if s.isTerminal {
		if passed := s.filter.Pass(data); !s.passthrough {
			data = passed
		}
	}
	_, err := s.to.Write(data)
	return err
}

func (s *screen) reset() {
	if undo := s.filter.Modes.Undo(); undo != "" {
		_, _ = io.WriteString(s.to, undo)
	}
	s.filter = escape.Filter{}
}
