package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// screen is forge running at a pseudo-terminal.
type screen struct {
	*user
	cmd *exec.Cmd
	// keyboard is the terminal's own end, and device the program's.
	keyboard, device *os.File

	mu     sync.Mutex
	output []byte
	// seen is how much of the plain text earlier waits have used up.
	seen int
}

func (u *user) atTerminal(args ...string) *screen {
	u.Helper()
	s := &screen{user: u, cmd: u.command(program, args...)}
	var err error
	s.keyboard, s.device, err = pty.Open()
	must(u, err)
	must(u, pty.Setsize(s.keyboard, &pty.Winsize{Rows: 40, Cols: 120}))
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr, s.cmd.SysProcAttr = s.device, s.device, s.device, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(u, s.cmd.Start())
	go func() { _, _ = io.Copy(s, s.keyboard) }()
	u.Cleanup(func() { _, _ = s.device.Close(), s.keyboard.Close() })
	return s
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output = append(s.output, p...)
	return len(p), nil
}

// raw is every byte that has reached the terminal.
func (s *screen) raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.output)
}

// decoration includes spaces, because full-screen programs move the cursor in their place.
var decoration = regexp.MustCompile(`\x1b\[[ -?]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-Z]|\s`)

// shows waits for a phrase that comes after the last one waited for.
func (s *screen) shows(phrase string) *screen {
	s.Helper()
	wanted := decoration.ReplaceAllString(phrase, "")
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		text := decoration.ReplaceAllString(s.raw(), "")
		if at := strings.Index(text[min(s.seen, len(text)):], wanted); at >= 0 {
			s.seen += at + len(wanted)
			return s
		}
		if time.Now().After(deadline) {
			s.Fatalf("the terminal never showed %q:\n%q", phrase, s.raw())
		}
	}
}

func (s *screen) types(keys string) *screen {
	s.Helper()
	_, err := io.WriteString(s.keyboard, keys)
	must(s, err)
	return s
}

func (s *screen) exits(code int) *screen {
	s.Helper()
	_ = s.cmd.Wait()
	if got := s.cmd.ProcessState.ExitCode(); got != code {
		s.Fatalf("exit code %d, want %d:\n%q", got, code, s.raw())
	}
	return s
}
