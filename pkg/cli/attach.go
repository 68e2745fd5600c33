package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/terminal"
)

func (a *app) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use: "attach [SESSION]", Args: cobra.MaximumNArgs(1),
		Short: "Return to a session's agent (" + terminal.DetachKey + " leaves again)",
		Long:  "Return to a session's agent. " + terminal.DetachKey + " leaves again.\nFor a session that has ended, print its last output and exit with its code." + aboutSession,
		RunE:  func(cmd *cobra.Command, args []string) error { return a.attach(cmd.Context(), first(args)) },
	}
}

func (a *app) attach(ctx context.Context, name string) error {
	s, session, err := a.findSession(ctx, name)
	if err != nil {
		return err
	}
	v := a.newView(s, api.Launch{})
	if v.watching = !session.OnTerminal; v.watching && session.State == model.Running && ui.Terminal(a.console.Err) != nil {
		a.console.Notice("this session has no terminal, so you are only watching. Ctrl-C leaves it running")
	}
	if err := v.join(session); err != nil {
		return err
	}
	return v.follow(ctx, func(ctx context.Context, link control.Link, exchange wire.Exchange) (api.Outcome, error) {
		return control.Converse(ctx, link, api.Attach, v.attachment(), exchange)
	})
}
