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
	// stripped is the plain text of the first strippedFrom bytes.
	stripped     string
	strippedFrom int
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

// plain is the output without its decoration. Stripping that is slow, so it is done only when there is more.
func (s *screen) plain() string {
	s.mu.Lock()
	output := s.output
	s.mu.Unlock()
	if len(output) > s.strippedFrom {
		s.stripped, s.strippedFrom = string(decoration.ReplaceAll(output, nil)), len(output)
	}
	return s.stripped
}

// shows waits for a phrase that comes after the last one waited for.
func (s *screen) shows(phrase string) *screen {
	s.Helper()
	wanted := decoration.ReplaceAllString(phrase, "")
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		text := s.plain()
		if at := strings.Index(text[min(s.seen, len(text)):], wanted); at >= 0 {
			s.seen += at + len(wanted)
			return s
		}
		if time.Since(began) > 2*time.Minute {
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

// enters types a line. Agents take one that arrives with its Enter for a paste.
func (s *screen) enters(line string) *screen {
	s.Helper()
	s.types(line)
	time.Sleep(time.Second)
	return s.types("\r")
}

func (s *screen) settings() string {
	s.Helper()
	stty := exec.Command("stty", "-g")
	stty.Stdin = s.device
	output, err := stty.Output()
	must(s, err)
	return string(output)
}
