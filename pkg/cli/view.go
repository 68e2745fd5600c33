package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"forge/pkg/internal/control"
	"forge/pkg/internal/store"
	"forge/pkg/internal/terminal"
	"forge/pkg/internal/wire"
)

// maxBreaks is how often in a row a view reconnects without hearing from its session.
const maxBreaks = 5

// view keeps the user's streams on a session's agent until the session ends or the user leaves.
type view struct {
	*app
	setting *setting
	launch  control.Launch
	supply  func(context.Context, control.Need, io.Writer) error
	leave   context.CancelCauseFunc

	// started is closed once session and bridge are set. A detached session has no bridge.
	started chan struct{}
	session store.Session
	bridge  *terminal.Bridge
	heard   atomic.Bool
}

type openCall func(context.Context, control.Link, wire.Exchange) (control.Outcome, error)

func (a *app) newView(s *setting, launch control.Launch) *view {
	return &view{app: a, setting: s, launch: launch, started: make(chan struct{})}
}

// follow makes the call that begins the view, and attaches again whenever the supervisor or the tunnel is replaced.
func (v *view) follow(interrupted context.Context, begin openCall) error {
	var ctx context.Context
	ctx, v.leave = context.WithCancelCause(context.WithoutCancel(interrupted))
	defer v.leave(nil)
	go v.handleSignals(ctx, interrupted)
	link, exchange := v.setting.link, wire.Exchange{Feed: v.feed, OnFrame: v.receive}
	link.Reporter = v
	outcome, err := begin(ctx, link, exchange)
	for breaks := 0; v.bridge != nil && breaks < maxBreaks && (outcome.Interrupted || wire.IsBroken(err)); breaks++ {
		if v.heard.Swap(false) || err == nil {
			breaks = 0
		}
		outcome, err = control.Converse(ctx, link, control.Attach, v.attachment(), exchange)
	}
	v.closeBridge()
	switch {
	case errors.Is(err, terminal.ErrDetached):
		v.console.Say("\n")
		v.console.Notice("detached. `forge attach " + v.session.Name + "` returns to the session")
		return nil
	case err != nil:
		return err
	case v.launch.Detached:
		return v.console.Print(outcome.Session.Name + "\n")
	case outcome.Displaced:
		v.console.Notice("another terminal has attached to " + v.session.Name)
		return nil
	}
	v.console.Done()
	v.console.Say(summary(outcome))
	return exitWith(exitCodeOf(outcome.Session))
}

func (v *view) attachment() control.Attachment {
	return control.Attachment{Session: v.session.Name, Size: terminal.Size(v.console)}
}

func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return &exitError{code: code}
}

func exitCodeOf(session store.Session) int {
	switch {
	case session.ExitCode != nil:
		return *session.ExitCode
	case session.State == store.Stopped:
		return exitStopped
	}
	return exitLost
}

// Notice and Progress come before the agent starts or after it has ended, when the terminal is forge's.
func (v *view) Notice(text string) {
	v.closeBridge()
	v.console.Notice(text)
}

func (v *view) Progress(text string) {
	v.closeBridge()
	v.console.Progress(text)
}

func (v *view) closeBridge() {
	if v.bridge != nil {
		v.bridge.Close()
	}
}

func (v *view) join(session store.Session) (err error) {
	v.session = session
	if !v.launch.Detached {
		options := terminal.Options{Raw: session.OnTerminal, Detachable: true, Passthrough: v.setting.config.TerminalPassthrough}
		if v.bridge, err = terminal.Open(v.console, options); err != nil {
			return err
		}
	}
	close(v.started)
	return nil
}

func (v *view) receive(ctx context.Context, conn *wire.Conn, frame wire.Frame) error {
	switch frame.Kind {
	case wire.NeedPack:
		need, err := wire.Value[control.Need](frame)
		if err == nil {
			v.answer(ctx, conn, need)
		}
		return err
	case wire.Started:
		session, err := wire.Value[store.Session](frame)
		if err != nil {
			return err
		}
		if v.console.Done(); session.OnTerminal && !v.launch.Detached {
			v.console.Notice("session " + session.Name + " on " + session.Branch + ". " + terminal.DetachKey + " detaches")
		}
		return v.join(session)
	}
	v.heard.Store(true)
	if v.bridge == nil {
		return nil
	}
	return v.bridge.Show(frame)
}

// answer streams from a goroutine of its own, so that the supervisor's progress is shown meanwhile.
func (v *view) answer(ctx context.Context, conn *wire.Conn, need control.Need) {
	stream, w := io.Pipe()
	go func() { w.CloseWithError(v.supply(ctx, need, w)) }()
	go func() {
		err := conn.SendStream(stream)
		_ = stream.Close()
		if err != nil && !wire.IsBroken(err) && ctx.Err() == nil {
			v.leave(err)
		}
	}()
}

func (v *view) feed(ctx context.Context, conn *wire.Conn) error {
	select {
	case <-v.started:
	case <-ctx.Done():
		return nil
	}
	if v.bridge == nil || v.launch.Task != nil {
		return nil
	}
	return v.bridge.Feed(ctx, conn)
}

// handleSignals cancels a start. After it, a closed terminal leaves the session running,
// an interrupt goes to the agent, and a second one or any other signal stops the session.
func (v *view) handleSignals(ctx, interrupted context.Context) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	select {
	case <-v.started:
	case <-interrupted.Done():
		v.leave(context.Canceled)
	case <-ctx.Done():
	}
	for count := 0; ctx.Err() == nil; count++ {
		select {
		case <-ctx.Done():
		case received := <-signals:
			switch {
			case received == syscall.SIGHUP, count > 1:
				v.leave(terminal.ErrDetached)
			case received == os.Interrupt && count == 0:
				interrupt := control.Signalling{Session: v.session.Name, Signal: int(syscall.SIGINT)}
				go func() { _, _ = control.Call(ctx, v.setting.link, control.Signal, interrupt) }()
			default:
				go func() { _, _ = control.Call(ctx, v.setting.link, control.Stop, v.session.Name) }()
			}
		}
	}
}
