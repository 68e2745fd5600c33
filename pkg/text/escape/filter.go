// Package escape stands between an agent's output and the user's terminal.
package escape

import (
	"regexp"
	"unicode/utf8"
)

const (
	esc = 0x1b
	bel = 0x07
	// maxSequence bounds what is held back while a sequence is incomplete. A longer one is dropped.
	maxSequence = 8 << 10
)

type state int

const (
	inText state = iota
	inEscape
	inControl
	inString
	inStringEscape
)

// Filter passes text, and the sequences that only draw. It drops those that act on the host: the clipboard,
// file transfer, printing, window control and a multiplexer's passthrough.
//
// It emits whole sequences and whole characters or nothing, so a terminal cannot parse its output another way.
type Filter struct {
	// Modes follows the settings that the output has made.
	Modes Modes

	state   state
	pending []byte
	tooLong bool
}

// Pass returns what may be shown of the next part of the output.
func (f *Filter) Pass(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for _, b := range data {
		out = f.step(out, b)
	}
	return out
}

func (f *Filter) step(out []byte, b byte) []byte {
	switch {
	case f.state == inStringEscape && b == '\\', f.state == inString && b == bel:
		return f.end(out, b, !f.tooLong && harmlessString.Match(f.pending))
	case f.state == inStringEscape:
		f.begin()
		return f.step(out, b)
	case f.state == inString:
		f.hold(b)
		switch b {
		case esc:
			f.state = inStringEscape
		case '\n':
			f.end(nil, b, false) // One that is never closed must not hide all later output.
		}
	case b == esc:
		f.begin()
	case f.state == inText:
		return f.text(out, b)
	case b < ' ' || b > '~':
		return f.text(f.end(out, b, false), b)
	case f.state == inControl && b >= '@':
		sequence := string(append(f.pending, b))
		allowed := !f.tooLong && (!actingControl.MatchString(sequence) || harmlessWindow.MatchString(sequence))
		if allowed {
			f.Modes.note(sequence[2:])
		}
		return f.end(out, b, allowed)
	case f.state == inControl, b < '0':
		f.hold(b)
	default:
		return f.afterEscape(out, b)
	}
	return out
}

func (f *Filter) afterEscape(out []byte, b byte) []byte {
	switch b {
	case '[':
		f.state = inControl
	case ']', 'P', 'X', '^', '_', 'k':
		f.state = inString
	default:
		// ESC % would leave UTF-8, after which ordinary characters hold control codes.
		return f.end(out, b, plainEscape.Match(append(f.pending, b)))
	}
	f.pending = append(f.pending[:1], b)
	return out
}

var (
	plainEscape = regexp.MustCompile(`^\x1b(?:[()*+#]?[0-9A-Za-z=>])$`)
	// Printing, window control, and the marks around a paste, in case a terminal echoes what it is shown.
	actingControl  = regexp.MustCompile(`[it]$|\[[\d;]*~$`)
	harmlessWindow = regexp.MustCompile(`^\x1b\[(?:14|16|18|2[23](?:;\d)*)t$`)
	// Titles, links, prompt marks, progress and notifications. Text in them holds no control.
	// Colours may be asked for but not set, which could hide forge's own questions.
	harmlessString = regexp.MustCompile(`^\x1b\](?:(?:[012]|133|99|777;notify|9;4);[^\pC\x{fffd}]*|9;[^\pC\x{fffd}\d][^\pC\x{fffd}]*|` +
		`4(?:;\d+;\?)+|1[012](?:;\?)+|8;[\w=:-]*;(?:https?://[!-~]*)?)\x1b?$`)
)

func (f *Filter) begin() {
	f.state, f.pending, f.tooLong = inEscape, append(f.pending[:0], esc), false
}

func (f *Filter) hold(b byte) {
	f.tooLong = len(f.pending) >= maxSequence
	if !f.tooLong {
		f.pending = append(f.pending, b)
	}
}

func (f *Filter) end(out []byte, last byte, allowed bool) []byte {
	if allowed {
		out = append(append(out, f.pending...), last)
	}
	f.state, f.pending = inText, f.pending[:0]
	return out
}

func (f *Filter) text(out []byte, b byte) []byte {
	if b < utf8.RuneSelf {
		f.pending = f.pending[:0]
		// Of the other controls, one asks for the terminal's answerback, and one starts a file transfer.
		if b >= ' ' || (b >= bel && b <= 0x0f) {
			out = append(out, b)
		}
		return out
	}
	if utf8.RuneStart(b) {
		f.pending = f.pending[:0]
	}
	f.pending = append(f.pending, b)
	if utf8.FullRune(f.pending) {
		// The first 32 characters past ASCII are a second spelling of the escape sequences.
		if r, _ := utf8.DecodeRune(f.pending); r >= 0xa0 {
			out = utf8.AppendRune(out, r)
		}
		f.pending = f.pending[:0]
	}
	return out
}
