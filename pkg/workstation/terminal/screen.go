package terminal

import (
	"io"

	"forge/pkg/text/escape"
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
