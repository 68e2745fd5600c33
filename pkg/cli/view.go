package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/terminal"
)

// maxReconnects is how often in a row a view reconnects without hearing from its session.
const maxReconnects = 5

// view keeps the user's streams on a session's agent until the session ends or the user leaves.
type view struct {
	console     *ui.Console
	link        control.Link
	passthrough bool
	launch      api.Launch
	leave       context.CancelCauseFunc
	// watching means that the session is some other command's, and takes no input or signal from this one.
	watching               bool
	reconnected, displaced bool

	// started is closed once session and bridge are set. A detached session has no bridge.
	started chan struct{}
	session api.Session
	bridge  *terminal.Bridge
	heard   atomic.Bool
	images  pastedImages
}

func newView(e *env, launch api.Launch) *view {
	return &view{
		console: e.console, link: e.link, passthrough: e.config.TerminalPassthrough,
		launch: launch, started: make(chan struct{}),
	}
}

// follow makes the call that begins a view, and stays until there is an exit code to give.
func follow[In any](interrupted context.Context, v *view, op wire.Op[api.Request[In], api.Outcome], request In) error {
	var ctx context.Context
	ctx, v.leave = context.WithCancelCause(context.WithoutCancel(interrupted))
	defer v.leave(nil)
	go v.handleSignals(ctx, interrupted)
	watching, stopWatching := context.WithCancel(ctx)
	var watch sync.WaitGroup
	watch.Go(func() { v.watchGrants(watching) })
	link := v.link
	link.Reporter = v
	outcome, err := control.Converse(ctx, link, op, request, v.feed, v.receive)
	outcome, err = v.reattach(ctx, link, outcome, err)
	stopWatching()
	watch.Wait()
	v.closeBridge()
	v.images.report(v.console)
	return v.finish(ctx, outcome, err)
}

// finish tells the user how the view has ended, and returns the exit code.
func (v *view) finish(ctx context.Context, outcome api.Outcome, err error) error {
	switch left, hasLeft := errors.AsType[*exitError](err); {
	case errors.Is(err, syscall.EPIPE):
		// Nobody reads the agent any more, so it ends as any program would.
		outcome, err = control.Call(ctx, v.link, api.Stop, v.session.Name)
		v.console.Say(summary(outcome))
		return &exitError{code: exitBrokenPipe, err: err}
	case hasLeft || errors.Is(err, terminal.ErrDetached):
		v.console.Say("\n")
		v.console.Notice("detached. `forge attach " + v.session.Name + "` returns to the session")
		return exitWith(cmp.Or(left, &exitError{}).code)
	case err != nil && v.session.Name != "":
		return &exitError{code: exitFailure, err: err}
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
	if v.reconnected && !v.watching && !v.session.OnTerminal && !v.bridge.Whole(outcome.Session.Streams) {
		return &exitError{code: cmp.Or(exitCodeOf(outcome.Session), exitFailure), err: problem.New(
			"the connection to the session was interrupted, and some of its input or output did not arrive",
			"The work is saved, but do not rely on what was piped.")}
	}
	return exitWith(exitCodeOf(outcome.Session))
}

// reattach takes the result of a call, and attaches again if the supervisor, the tunnel or the link to a server was
// replaced. If another terminal takes over a command that a script is waiting for, it waits for the exit code.
func (v *view) reattach(ctx context.Context, link control.Link, outcome api.Outcome, err error) (api.Outcome, error) {
	feed := v.feed
	for reconnects := 0; v.bridge != nil && reconnects < maxReconnects; reconnects++ {
		switch {
		case outcome.Displaced && !v.session.OnTerminal && !v.watching:
			v.console.Notice("another terminal has attached to " + v.session.Name + ", and gets its output from here on")
			v.displaced, feed = true, nil
		case outcome.Interrupted || control.IsDisconnected(err):
			v.reconnected = !v.displaced
		default:
			return outcome, err
		}
		if v.heard.Swap(false) || err == nil {
			reconnects = 0
		}
		if err := v.awaitServer(ctx); err != nil {
			return outcome, err
		}
		outcome, err = control.Converse(ctx, link, api.Attach, v.attachment(), feed, v.receive)
	}
	return outcome, err
}

func (v *view) attachment() api.AttachRequest {
	return api.AttachRequest{Session: v.session.Name, Size: terminal.Size(v.console), OnlyWait: v.displaced}
}

func exitCodeOf(session api.Session) int {
	switch {
	case session.Limit != "":
		return exitLimit
	case session.ExitCode != nil:
		return *session.ExitCode
	case session.State == model.Stopped:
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

func (v *view) join(session api.Session) (err error) {
	select {
	case <-v.started:
		return problem.New("the supervisor sent a message out of turn", "Run `forge down`, then try again.")
	default:
	}
	v.session = session
	if !v.launch.Detached {
		options := terminal.Options{Raw: session.OnTerminal, Detachable: true, Passthrough: v.passthrough, OnPaste: v.rewritePaste}
		if v.bridge, err = terminal.Open(v.console, options); err != nil {
			return err
		}
	}
	close(v.started)
	return nil
}

func (v *view) receive(frame wire.Frame) error {
	if frame.Kind == wire.Started {
		session, err := wire.Value[api.Session](frame)
		if err != nil {
			return err
		}
		v.console.Done()
		if session.OnTerminal && !v.launch.Detached {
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

func (v *view) feed(ctx context.Context, conn *wire.Conn) error {
	select {
	case <-v.started:
	case <-ctx.Done():
		return nil
	}
	if v.bridge == nil || !v.feedsInput() {
		return nil
	}
	return v.bridge.Feed(ctx, conn)
}

func (v *view) feedsInput() bool { return !v.watching && (v.launch.Task == nil || v.launch.Piped) }

// awaitServer gives the terminal back while the link to a server is down, so that Ctrl-C works.
func (v *view) awaitServer(ctx context.Context) error {
	server := v.link.Server
	if !server.Dropped() {
		return nil
	}
	v.closeBridge()
	if v.session.OnTerminal {
		v.console.Say("\n")
	}
	err := server.Reconnect(ctx, v.console)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		failure := problem.From(err)
		return problem.New(failure.Cause,
			failure.Remedy+" The session carries on, and `forge attach "+v.session.Name+"` returns to it.")
	}
	v.console.Notice("reconnected")
	return v.bridge.Reopen()
}

// handleSignals cancels a start. After it, a closed terminal leaves the session running,
// an interrupt goes to the agent, and a second one or any other signal stops the session.
func (v *view) handleSignals(ctx, interrupted context.Context) {
	signals := make(chan os.Signal, 4)
	// Catching SIGPIPE makes a write to a closed pipe fail, where it would end this program and leave the agent running.
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer signal.Stop(signals)
	select {
	case <-v.started:
	case <-interrupted.Done():
		v.leave(context.Canceled)
	case <-ctx.Done():
	}
	for count := 0; ; {
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			if received != syscall.SIGPIPE {
				v.onSignal(ctx, received, count)
				count++
			}
		}
	}
}

func (v *view) onSignal(ctx context.Context, received os.Signal, earlier int) {
	switch {
	case received == syscall.SIGHUP:
		v.leave(&exitError{code: exitHungUp})
	case v.watching, earlier > 1, v.link.Server.Dropped():
		v.leave(&exitError{code: exitInterrupted})
	case received == os.Interrupt && earlier == 0:
		interrupt := api.SignalRequest{Session: v.session.Name, Signal: int(syscall.SIGINT)}
		go func() { _, _ = control.Call(ctx, v.link, api.Signal, interrupt) }()
	default:
		go func() { _, _ = control.Call(ctx, v.link, api.Stop, v.session.Name) }()
	}
}
