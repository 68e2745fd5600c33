package escape

import (
	"maps"
	"slices"
	"strings"
)

const (
	cursorVisible = "25"
	autoWrap      = "7"
	maxKeyboards  = 16
)

// lasting lists the private modes that would confuse a shell if a program left them changed.
var lasting = []string{
	"1", autoWrap, cursorVisible, "47", "1047", "1049", // Keys, wrapping, the cursor and the other screen.
	"1000", "1002", "1003", "1004", "1005", "1006", "1015", "1016", // The mouse and focus.
	"2004", "2026", "2031", "2048", // Pasting, batched drawing and reports.
}

// Modes are the terminal settings that a program has changed and not yet changed back.
type Modes struct {
	changed map[string]bool
	// keyboards is the stack of kitty's keyboard protocol, and otherKeys xterm's setting for the same job.
	keyboards []string
	otherKeys string
	styled    bool
	region    bool
}

// note takes a control sequence without its introducer.
func (m *Modes) note(sequence string) {
	parameters, final := sequence[:len(sequence)-1], sequence[len(sequence)-1]
	switch {
	case strings.HasPrefix(parameters, "?") && (final == 'h' || final == 'l'):
		for mode := range strings.SplitSeq(parameters[1:], ";") {
			m.set(mode, final == 'h')
		}
	case strings.HasPrefix(parameters, ">") && final == 'u':
		m.keyboards = append(m.keyboards[:min(len(m.keyboards), maxKeyboards)], sequence)
	case strings.HasPrefix(parameters, "<") && final == 'u':
		m.keyboards = m.keyboards[:max(len(m.keyboards)-1, 0)]
	case strings.HasPrefix(parameters, ">4") && final == 'm':
		m.otherKeys = sequence
		if parameters == ">4" || parameters == ">4;0" {
			m.otherKeys = ""
		}
	case final == 'm':
		m.styled = parameters != "" && parameters != "0"
	case final == 'r' && !strings.HasPrefix(parameters, "?"):
		m.region = parameters != ""
	}
}

func (m *Modes) set(mode string, on bool) {
	switch {
	case on == onByDefault(mode):
		delete(m.changed, mode)
	case !slices.Contains(lasting, mode):
	case m.changed == nil:
		m.changed = map[string]bool{mode: true}
	default:
		m.changed[mode] = true
	}
}

func onByDefault(mode string) bool { return mode == cursorVisible || mode == autoWrap }

func (m *Modes) private(restore bool) string {
	var out strings.Builder
	for _, mode := range slices.Sorted(maps.Keys(m.changed)) {
		final := "l"
		if onByDefault(mode) == restore {
			final = "h"
		}
		out.WriteString("\x1b[?" + mode + final)
	}
	return out.String()
}

// TakesPaste reports whether the program has asked for pasted text to be marked.
func (m *Modes) TakesPaste() bool { return m.changed["2004"] }

// Replay returns what puts a fresh terminal into these modes.
func (m *Modes) Replay() string {
	out := m.private(false)
	for _, sequence := range append(slices.Clip(m.keyboards), m.otherKeys) {
		if sequence != "" {
			out += "\x1b[" + sequence
		}
	}
	return out
}

// Undo returns what puts the terminal back as it was. It is empty if nothing has changed.
func (m *Modes) Undo() string {
	out := strings.Repeat("\x1b[<u", len(m.keyboards))
	if m.otherKeys != "" {
		out += "\x1b[>4m"
	}
	if m.region {
		out += "\x1b7\x1b[r\x1b8"
	}
	if m.styled {
		out += "\x1b[m"
	}
	return out + m.private(true)
}
