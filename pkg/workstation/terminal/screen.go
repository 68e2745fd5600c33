package terminal

import (
	"io"
	"os"

	"golang.org/x/term"

	"forge/pkg/api/guestapi"
	"forge/pkg/text/escape"
	"forge/pkg/text/ui"
)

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
