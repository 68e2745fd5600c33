// Package terminal joins the user's streams to a program in a sandbox.
package terminal

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
)

// DetachKey leaves a session running.
const DetachKey = "Ctrl-]"

// ErrDetached ends a call when the user presses DetachKey.
var ErrDetached = errors.New("detached")

// detachSequence is DetachKey in plain form, in kitty's protocol with any lock key on, and in xterm's.
var detachSequence = pattern.Lazy(`\x1d|\x1b\[93;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;93~`)

// Options say how a Bridge treats its streams.
type Options struct {
	// Raw hands every key to a program that has a pseudo-terminal.
	Raw bool
	// Detachable watches for DetachKey.
	Detachable bool
	// Passthrough lets every escape sequence reach the terminal.
	Passthrough bool
	// OnPaste, if set, gets each paste that may be a list of paths and that only the user can have made.
	// The program gets what it returns.
	OnPaste func(ctx context.Context, text string) string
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
	// typeahead is true until the input that came before the bridge had the terminal is read.
	// An earlier command's unfiltered output may have caused it.
	typeahead atomic.Bool
	// taken holds one token for each frame that the program has been given.
	taken       chan struct{}
	sent, shown atomic.Int64

	// A question holds showing, which stops the output, and sets diverted, which takes the keys.
	// It sends on redraw when it is done.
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
	if err := b.Reopen(); err != nil {
		return nil, err
	}
	return b, nil
}

// Reopen takes the terminal again after Close.
func (b *Bridge) Reopen() error {
	b.showing.Lock()
	defer b.showing.Unlock()
	in := ui.Terminal(b.console.In)
	if in == nil || !b.options.Raw {
		return nil
	}
	cooked, err := term.MakeRaw(int(in.Fd()))
	if err == nil {
		b.restore = func() { _ = term.Restore(int(in.Fd()), cooked) }
	}
	b.typeahead.Store(b.inputWaits())
	return err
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
func (b *Bridge) Whole(streams model.Streams) bool {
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
	b.shown.Add(int64(len(frame.Payload)))
	if frame.Kind == wire.Stderr {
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
			case b.options.Detachable && b.options.Raw && detachSequence().Match(chunk):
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
	deliver, finish := func(typed keys) { b.input <- typed.bytes }, func() { close(b.input) }
	if b.trustsPastes() {
		// The buffer lets a key be read while a paste is being rewritten.
		relayed := make(chan keys, 4096)
		go b.relayPastes(relayed)
		deliver, finish = func(typed keys) { relayed <- typed }, func() { close(relayed) }
	}
	defer finish()
	ctx, interrupt := context.WithCancel(context.Background())
	for chunk := make([]byte, 64<<10); ; {
		n, err := b.console.In.Read(chunk)
		isEarly := b.typeahead.Load()
		if isEarly {
			b.typeahead.Store(b.inputWaits())
		}
		if question := b.diverted.Load(); question != nil {
			select {
			case *question <- bytes.Clone(chunk[:n]):
			default:
			}
		} else if n > 0 && b.fed.Load() {
			if b.options.Raw && interrupts(chunk[:n]) {
				interrupt()
				ctx, interrupt = context.WithCancel(context.Background())
			}
			deliver(keys{bytes: bytes.Clone(chunk[:n]), trusted: !isEarly, ctx: ctx})
		}
		if err != nil {
			interrupt()
			return
		}
	}
}
