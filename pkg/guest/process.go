//go:build linux

package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/escape"
)

// execArgs has a shell find a program, so that a missing one exits 127 with the usual words.
const execArgs = `exec "$@"`

// process is a program whose streams outlive any one viewer.
type process struct {
	cmd     *exec.Cmd
	started time.Time
	// stdin is nil when the program's input was given whole.
	stdin    *os.File
	terminal *os.File
	sources  map[wire.Kind]*os.File
	output   output
	done     chan struct{}
	exit     guestapi.Exit

	// typing keeps the user's keys from landing between a message and its Enter.
	typing     sync.Mutex
	inputSoFar atomic.Int64
	inputAtEnd atomic.Pointer[int64]
}

func startProcess(spec guestapi.Process) (*process, error) {
	if err := writeLongTask(spec.LongTask); err != nil {
		return nil, err
	}
	shell := []string{"-c", execArgs, "forge"}
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		// The checkout may only have been moved, so the user must still be able to get in and move it back.
		notice := fmt.Sprintf("forge: %s is gone, so this starts in %s. Move the checkout back: work elsewhere is not saved", spec.Dir, guestapi.Home)
		shell, spec.Dir = []string{"-c", `printf '%s\n' "$1" >&2; shift; exec "$@"`, "forge", notice}, guestapi.Home
	}
	cmd := exec.Command("/bin/sh", slices.Concat(shell, spec.Args)...) //nolint:gosec // running it is the job
	cmd.Dir, cmd.Env = nearestFolder(spec.Dir, spec.Subfolder), slices.Concat(os.Environ(), spec.Env)
	p := &process{cmd: cmd, started: time.Now(), done: make(chan struct{})}
	start := p.startOnPipes
	if spec.Terminal != nil {
		start = p.startOnTerminal
	}
	if err := start(spec); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Args[0], err)
	}
	return p, nil
}

// nearestFolder goes down from top as far as the folders of below exist. The user's may be ignored, or empty.
func nearestFolder(top, below string) string {
	for ; filepath.IsLocal(below) && below != "."; below = filepath.Dir(below) {
		if info, err := os.Stat(filepath.Join(top, below)); err == nil && info.IsDir() {
			return filepath.Join(top, below)
		}
	}
	return top
}

func writeLongTask(text string) error {
	if text == "" {
		return nil
	}
	return writeFile("/", guestapi.File{Path: guestapi.TaskFile, Content: text})
}

func (p *process) startOnTerminal(spec guestapi.Process) error {
	p.cmd.Env = slices.Concat(p.cmd.Env, []string{"TERM=xterm-256color"}, slices.DeleteFunc(spec.Terminal.Env, isUnknownTerm))
	blocking, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: spec.Terminal.Size.Rows, Cols: spec.Terminal.Size.Columns})
	if err != nil {
		return err
	}
	defer func() { _ = blocking.Close() }()
	// Only a file that is non-blocking when it is opened takes deadlines.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return err
	}
	p.terminal = os.NewFile(uintptr(fd), "terminal")
	p.output.screen = &escape.Filter{}
	p.stdin, p.sources = p.terminal, map[wire.Kind]*os.File{wire.Data: p.terminal}
	return nil
}

// isUnknownTerm reports whether entry sets TERM to a terminal that the image has no description of.
func isUnknownTerm(entry string) bool {
	name, isTerm := strings.CutPrefix(entry, "TERM=")
	return isTerm && !slices.ContainsFunc([]string{"/etc", "/lib", "/usr/share"}, func(root string) bool {
		found, _ := filepath.Glob(filepath.Join(root, "terminfo", "?", name))
		return len(found) > 0
	})
}

func (p *process) startOnPipes(spec guestapi.Process) error {
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return err
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = childIn, childOut, childErr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.sources = map[wire.Kind]*os.File{wire.Data: stdout, wire.Stderr: stderr}
	if spec.Input == nil {
		p.stdin = stdin
	} else {
		go func() {
			_, _ = io.WriteString(stdin, *spec.Input)
			_ = stdin.Close()
		}()
	}
	return errors.Join(p.cmd.Start(), childIn.Close(), childOut.Close(), childErr.Close())
}

// run carries the output until the program exits. afterExit must make that output end.
func (p *process) run(afterExit func()) {
	var pumps sync.WaitGroup
	for kind, source := range p.sources {
		pumps.Go(func() { p.output.pump(kind, source) })
	}
	_ = p.cmd.Wait()
	p.exit.Code = guestapi.ExitCode(p.cmd.ProcessState.Sys().(syscall.WaitStatus))
	afterExit()
	pumps.Wait()
	for _, file := range []*os.File{p.stdin, p.sources[wire.Data], p.sources[wire.Stderr]} {
		_ = file.Close()
	}
	close(p.done)
}

// abandonOutput stops waiting for output that a program's children hold open. What is written by now is still read.
func (p *process) abandonOutput() {
	for _, source := range p.sources {
		_ = source.SetReadDeadline(time.Now())
	}
}

func (p *process) signal(signal syscall.Signal) {
	_ = syscall.Kill(-p.cmd.Process.Pid, signal)
}

func (p *process) resize(size guestapi.Size) {
	if p.terminal == nil || size.Rows == 0 {
		return
	}
	if raw, err := p.terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
		})
	}
}

func (p *process) wait(ctx context.Context, _ *wire.Conn, _ wire.None) (guestapi.Ending, error) {
	select {
	case <-p.done:
		return guestapi.Ending{Exit: p.exit, Unseen: p.output.takeBacklog(),
			Streams: model.Streams{Output: p.output.total.Load(), Input: p.inputAtEnd.Load()}}, nil
	case <-ctx.Done():
		return guestapi.Ending{}, ctx.Err()
	}
}

func (p *process) reattach(ctx context.Context, conn *wire.Conn, size guestapi.Size) (guestapi.Exit, error) {
	viewer := p.output.attach(conn)
	if p.terminal != nil && size.Columns > 1 {
		// A full-screen program redraws only when it sees its size change.
		p.resize(guestapi.Size{Rows: size.Rows, Columns: size.Columns - 1})
		time.Sleep(100 * time.Millisecond)
		p.resize(size)
	}
	return p.serve(ctx, viewer)
}
