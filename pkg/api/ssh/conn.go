package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"forge/pkg/text/problem"
)

// The exit codes of ssh's own failures, and of a shell that does not find a program.
const (
	exitOwn      = 255
	exitNotFound = 127
)

// The failures that a caller can act on.
var (
	// ErrUnreachable may pass by itself.
	ErrUnreachable = errors.New("cannot reach")
	ErrNoProgram   = errors.New("the program is not installed there")
)

// Conn is the standard input and output of a command on another machine.
type Conn struct {
	net.Conn
	to     Destination
	cmd    *exec.Cmd
	said   tail
	exited chan struct{}
}

// Start runs a shell script, which holds no single quote, at a destination. With prompt, ssh may ask at the terminal.
func Start(to Destination, script string, prompt bool) (*Conn, error) {
	program, err := exec.LookPath("ssh")
	if err != nil {
		return nil, problem.New("forge reaches "+to.String()+" with ssh, which is not on your PATH", "Install OpenSSH's client.")
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	// Through a connection that the user already has, there is nothing to ask, and ssh would end at Ctrl-C whatever it is told.
	prompt = prompt && exec.Command(program, append([]string{"-O", "check"}, to.address()...)...).Run() != nil //nolint:gosec // as below
	// To ask, ssh shares the terminal. But the terminal's signals are forge's, which needs the link to act on them.
	args := append([]string{"-c", `trap "" INT QUIT HUP; exec "$0" "$@"`, program}, to.arguments(script, prompt)...)
	c := &Conn{Conn: ours, to: to, cmd: exec.Command("/bin/sh", args...), exited: make(chan struct{})} //nolint:gosec // Parse has checked the destination
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !prompt}
	// A ProxyCommand may outlive ssh, and keep its standard error open.
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = theirs, theirs, &c.said, time.Second
	c.cmd.Env = slices.DeleteFunc(os.Environ(), isGitHubToken)
	if err := c.cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	go func() {
		_ = c.cmd.Wait()
		close(c.exited)
	}()
	return c, nil
}

// isGitHubToken picks the variables that a SendEnv in the user's config must not find.
func isGitHubToken(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return (strings.Contains(name, "_TOKEN") || strings.HasSuffix(name, "_PAT")) && (strings.HasPrefix(name, "GH_") || strings.Contains(name, "GITHUB_"))
}

func socketPair() (net.Conn, *os.File, error) {
	// Without the lock, a program started meanwhile would inherit both ends, and neither would see the other close.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "ssh"), os.NewFile(uintptr(pair[1]), "ssh")
	defer func() { _ = ours.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn, theirs, nil
}

// Close ends ssh. SIGTERM lets it put the terminal back if it is asking for a password.
func (c *Conn) Close() error {
	_ = c.cmd.Process.Signal(syscall.SIGTERM)
	return c.Conn.Close()
}

// Failure explains a stream that has ended too early.
func (c *Conn) Failure() error {
	select {
	case <-c.exited:
	case <-time.After(3 * time.Second):
		_ = c.Close()
		return explain(c.to, exitOwn, "it does not answer")
	}
	return explain(c.to, c.cmd.ProcessState.ExitCode(), c.Said())
}

// Said returns the end of what ssh and the command have printed as errors.
func (c *Conn) Said() string {
	c.said.mu.Lock()
	defer c.said.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(string(c.said.text), "\r", ""))
}

// explain has only ssh's words to tell a refusal from an outage, because both exit with one code. They are never translated.
func explain(to Destination, code int, said string) error {
	switch {
	case code == exitNotFound:
		return ErrNoProgram
	case code != exitOwn && code >= 0:
		return &ExitError{Code: code, Said: said}
	case strings.Contains(said, "Host key verification failed"):
		return problem.New(fmt.Sprintf("ssh does not trust the key of %s: %s", to, said), "Run `"+to.Command()+"`, and check the key that it shows.")
	case strings.Contains(said, "Permission denied ("), strings.Contains(said, "Too many authentication failures"):
		return problem.New(fmt.Sprintf("%s refused the login: %s", to, said), "Check that `"+to.Command()+"` logs in with a key, and add that key with `ssh-add`.")
	}
	outage := problem.Classed(ErrUnreachable, errors.New(cmp.Or(said, "the connection closed")))
	return problem.Wrap(outage, "cannot reach "+to.String(), "Check that it is on, and that `"+to.Command()+"` works.")
}

// ExitError is a command that ran on the other machine, and ended.
type ExitError struct {
	Code int
	Said string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("it exited with %d: %s", e.Code, e.Said), ": ")
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 1 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-most):]
	return len(p), nil
}
