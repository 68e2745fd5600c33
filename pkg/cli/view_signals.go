package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
)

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
	case v.watching, earlier > 1, v.setting.link.Server.Dropped():
		v.leave(&exitError{code: exitInterrupted})
	case received == os.Interrupt && earlier == 0:
		interrupt := api.SignalRequest{Session: v.session.Name, Signal: int(syscall.SIGINT)}
		go func() { _, _ = control.Call(ctx, v.setting.link, api.Signal, interrupt) }()
	default:
		go func() { _, _ = control.Call(ctx, v.setting.link, api.Stop, v.session.Name) }()
	}
}
