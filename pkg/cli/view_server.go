package cli

import (
	"context"

	"forge/pkg/text/problem"
)

// awaitServer gives the terminal back while the link to a server is down, so that Ctrl-C works, and takes it again afterwards.
func (v *view) awaitServer(ctx context.Context) error {
	server := v.setting.link.Server
	if !server.Dropped() {
		return nil
	}
	if v.closeBridge(); v.session.OnTerminal {
		v.console.Say("\n")
	}
	if err := server.Reconnect(ctx, v.console); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		failure := problem.From(err)
		return problem.New(failure.Cause, failure.Remedy+" The session carries on, and `forge attach "+v.session.Name+"` returns to it.")
	}
	v.console.Notice("reconnected")
	return v.bridge.Reopen()
}
