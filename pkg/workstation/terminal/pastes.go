package terminal

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/paste"
)

// pasteTimeout is how long a paste that has begun waits for its next part.
const pasteTimeout = 500 * time.Millisecond

// keys is one read of the input.
type keys struct {
	bytes []byte
	// trusted says that only the user can have put a paste in it.
	trusted bool
	// ctx ends when a later read interrupts.
	ctx context.Context
}

// trustsPastes reports whether a paste can only be the user's. Output that reaches the terminal unfiltered, also by
// way of a pipe, could write the clipboard, or have the terminal send back a text as if it were pasted.
func (b *Bridge) trustsPastes() bool {
	isFiltered := b.out.isTerminal && b.err.isTerminal && !b.options.Passthrough
	return b.options.OnPaste != nil && b.options.Raw && isFiltered && ui.Terminal(b.console.In) != nil
}

// inputWaits reports whether the terminal has input that nobody has read.
func (b *Bridge) inputWaits() bool {
	in := ui.Terminal(b.console.In)
	if in == nil {
		return false
	}
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}}, 0) // #nosec G115 -- a descriptor is a C int
	return n > 0 || err != nil
}

// relayPastes passes keys on in their order, and pastes as OnPaste rewrites them.
func (b *Bridge) relayPastes(from <-chan keys) {
	defer close(b.input)
	var typed keys
	scanner := paste.Scanner{Rewrite: func(text string) string { return b.options.OnPaste(typed.ctx, text) }}
	for open := true; open; {
		var timeout <-chan time.Time
		if scanner.Holding() {
			timeout = time.After(pasteTimeout)
		}
		typed = keys{}
		select {
		case typed, open = <-from:
		case <-timeout:
		}
		var out []byte
		if typed.trusted {
			out = scanner.Pass(typed.bytes)
		} else {
			out = append(scanner.Flush(), typed.bytes...)
		}
		if len(out) > 0 {
			b.input <- out
		}
	}
}

// interrupts reports whether typed has Ctrl-C or DetachKey, which no slow paste may hold up.
func interrupts(typed []byte) bool {
	return interruptKey().Match(typed) || detachSequence().Match(typed)
}

// interruptKey is Ctrl-C in the forms that detachSequence has.
var interruptKey = pattern.Lazy(`\x03|\x1b\[99;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;99~`)
