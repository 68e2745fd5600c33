package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"forge/pkg/api"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/inbox"
	"forge/pkg/workstation/terminal"
)

const (
	// With wrapping off, a row of wide characters stays one row.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// inboxScreen is `forge inbox --watch` on a terminal.
type inboxScreen struct {
	console *ui.Console
	list    inbox.List
	signals chan os.Signal
	// keys has what one read gave, and is closed at the end of input. Each read waits for a token in wantKeys,
	// so that none takes the input of a command that Enter runs.
	keys     chan string
	wantKeys chan struct{}
	// notice is the supervisor's latest, which is about the next overview.
	notice atomic.Pointer[string]
	// leave puts the terminal back, and can be repeated.
	leave func()
}

// Notice implements control.Reporter.
func (s *inboxScreen) Notice(text string) { s.notice.Store(&text) }

// Progress implements control.Reporter. The list says by itself that it is being read.
func (*inboxScreen) Progress(string) {}

func browseInbox(ctx context.Context, e *env) error {
	s := &inboxScreen{
		console: e.console, signals: make(chan os.Signal, 8), keys: make(chan string, 1), wantKeys: make(chan struct{}, 1), leave: func() {},
	}
	// Ctrl-C in a command that Enter runs is for that command, so the screen takes the signals itself.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	signal.Notify(s.signals, syscall.SIGWINCH, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(s.signals)
	link := e.link
	link.Reporter = s
	overviews, ended := make(chan api.Overview, 1), make(chan error, 1)
	go func() {
		ended <- watchInbox(ctx, link, func(overview api.Overview) error {
			select {
			case <-overviews: // Only the newest matters.
			default:
			}
			overviews <- overview
			return nil
		})
	}()
	go s.readKeys()
	defer func() { s.leave() }()
	if err := s.enter(); err != nil {
		return err
	}
	return s.run(overviews, ended)
}

func (s *inboxScreen) readKeys() {
	defer close(s.keys)
	chunk := make([]byte, 4096)
	for range s.wantKeys {
		n, err := s.console.In.Read(chunk)
		if err != nil {
			return
		}
		s.keys <- string(chunk[:n])
	}
}

func (s *inboxScreen) run(overviews <-chan api.Overview, ended <-chan error) error {
	s.wantKeys <- struct{}{}
	for ages := time.Tick(5 * time.Second); ; {
		s.draw()
		select {
		case <-ages:
		case overview := <-overviews:
			s.list.Show(overview, *cmp.Or(s.notice.Swap(nil), new("")))
		case err := <-ended:
			return err
		case caught := <-s.signals:
			if caught != syscall.SIGWINCH {
				return exitWith(exitInterrupted)
			}
		case typed, open := <-s.keys:
			switch action := s.list.Press(typed); {
			case !open:
				return exitWith(exitHungUp)
			case action == inbox.Quit:
				return nil
			case action == inbox.Interrupt:
				return exitWith(exitInterrupted)
			case action == inbox.Enter && s.list.Look() != nil:
				if err := s.look(s.list.Look()); err != nil {
					return err
				}
			}
			s.wantKeys <- struct{}{}
		}
	}
}

func (s *inboxScreen) enter() error {
	in := int(ui.Terminal(s.console.In).Fd())
	cooked, err := term.MakeRaw(in)
	if err != nil {
		return err
	}
	s.leave = func() {
		_, _ = io.WriteString(s.console.Out, leaveScreen)
		_ = term.Restore(in, cooked)
		s.leave = func() {}
	}
	_, err = io.WriteString(s.console.Out, enterScreen)
	return err
}

func (s *inboxScreen) draw() {
	size := terminal.Assume(s.console).Size
	lines := s.list.Draw(int(size.Rows), max(1, int(size.Columns)), s.console.Style(), time.Now())
	// Each row is erased first. After a full one, erasing to its end would take its last character.
	erased := "\x1b[H\x1b[K" + strings.Join(lines, "\r\n\x1b[K")
	if len(lines) < int(size.Rows) {
		erased += "\r\n\x1b[J"
	}
	_, _ = io.WriteString(s.console.Out, erased)
}

// look gives the terminal to a forge command, and takes it back.
func (s *inboxScreen) look(args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	s.leave()
	cmd := exec.Command(program, args...) // #nosec G204 -- this same program
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.console.In, s.console.Out, s.console.Err
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var terminated, failure error
	for running := true; running; {
		select {
		case failure = <-exited:
			running = false
		case caught := <-s.signals:
			if caught == syscall.SIGTERM || caught == syscall.SIGHUP {
				terminated, _ = exitWith(exitInterrupted), cmd.Process.Signal(caught)
			}
		}
	}
	exit, _ := errors.AsType[*exec.ExitError](failure)
	interrupted := exit != nil && exit.ExitCode() == exitInterrupted
	// The list would hide a log or an error at once.
	if terminated == nil && !interrupted && (failure != nil || args[0] == "logs") {
		terminated = s.pause()
	}
	// A Ctrl-C that ended the command may be caught only now.
	for len(s.signals) > 0 {
		<-s.signals
	}
	if terminated != nil {
		return terminated
	}
	return s.enter()
}

func (s *inboxScreen) pause() error {
	s.console.Say("Press Enter to return to the inbox. ")
	s.wantKeys <- struct{}{}
	for {
		select {
		case _, open := <-s.keys:
			if !open {
				return exitWith(exitHungUp)
			}
			return nil
		case caught := <-s.signals:
			if caught != syscall.SIGWINCH {
				return exitWith(exitInterrupted)
			}
		}
	}
}
