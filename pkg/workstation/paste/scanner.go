// Package paste finds the paths of images in what a user pastes or drops at a terminal.
package paste

import (
	"bytes"

	"forge/pkg/text/pattern"
)

// A terminal puts a paste between these, once a program has asked it to.
const (
	begin = "\x1b[200~"
	end   = "\x1b[201~"
)

const esc = 0x1b

// maxText is the longest paste that can be a list of paths.
const maxText = 16 << 10

// mayBePaths matches the beginnings of such a paste. Each reply of a terminal has a control character, so none can be part of one.
var mayBePaths = pattern.Lazy(`^\s*(?:["']?(?:[/~f][^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*)?)$`)

// Scanner passes a terminal's input on at once, but for a paste that may be a list of paths. That waits until it is whole.
type Scanner struct {
	// Rewrite gets the text of such a paste, and returns what takes its place.
	Rewrite func(text string) string

	// matched is how much of begin the input has ended with.
	matched int
	// held is the paste so far. Its text starts at from.
	held []byte
	from int
}

// Holding reports whether a paste has begun and not ended. If no more of it comes, the caller calls Flush.
func (s *Scanner) Holding() bool { return s.matched == len(begin) }

// Flush gives up on a paste, and returns it as it came.
func (s *Scanner) Flush() []byte {
	held := s.held
	s.matched, s.held = 0, nil
	return held
}

// Pass returns what the program is to get now.
func (s *Scanner) Pass(input []byte) (out []byte) {
	for len(input) > 0 {
		if !s.Holding() {
			out, input = s.seek(out, input)
			continue
		}
		s.held = append(s.held, input...)
		text, _, _ := bytes.Cut(s.held[s.from:], []byte{esc})
		rest := s.held[s.from+len(text):]
		switch {
		case len(text) > maxText || !mayBePaths().Match(text):
		case bytes.HasPrefix(rest, []byte(end)):
			out = append(append(append(out, s.held[:s.from]...), s.Rewrite(string(text))...), end...)
			input = rest[len(end):]
			s.Flush()
			continue
		case bytes.HasPrefix([]byte(end), rest):
			return out
		}
		out, input = append(out, s.held[:len(s.held)-len(rest)]...), rest
		s.Flush()
	}
	return out
}

// seek passes input on up to the start of a paste.
func (s *Scanner) seek(out, input []byte) (_, rest []byte) {
	for i, b := range input {
		switch b {
		case begin[s.matched]:
			s.matched++
		case esc:
			s.matched = 1
		default:
			s.matched = 0
		}
		if !s.Holding() {
			continue
		}
		// The mark waits with the text, because a program may not wait long after it. But if its first part has gone
		// ahead, as it must in case it is the Escape key, then the rest follows.
		s.from = 0
		if i+1 >= len(begin) {
			s.from = len(begin)
		}
		s.held = []byte(begin[:s.from])
		return append(out, input[:i+1-s.from]...), input[i+1:]
	}
	return append(out, input...), nil
}
