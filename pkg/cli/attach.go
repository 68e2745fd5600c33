package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/terminal"
)

type attachOptions struct{ session string }

func newAttachCommand(l *loader) *cobra.Command {
	var o attachOptions
	cmd := &cobra.Command{
		Use:   "attach [SESSION]",
		Short: "Return to a session's agent (" + terminal.DetachKey + " leaves again)",
		Long: "Return to a session's agent. " + terminal.DetachKey + " leaves again.\n" +
			"For a session that has ended, print its last output and exit with its code." + aboutSession,
		RunE: runE(l, needs{engine: true}, &o, runAttach),
	}
	takeSession(cmd, l, &o.session, anySession)
	return cmd
}

func runAttach(ctx context.Context, e *env, o attachOptions) error {
	session, err := findSession(ctx, e, o.session)
	if err != nil {
		return err
	}
	v := newView(e, api.Launch{})
	v.watching = !session.OnTerminal
	if v.watching && session.State == model.Running && ui.Terminal(e.console.Err) != nil {
		e.console.Notice("this session has no terminal, so you are only watching. Ctrl-C leaves it running")
	}
	if err := v.join(session); err != nil {
		return err
	}
	return follow(ctx, v, api.Attach, v.attachment())
}
