package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/terminal"
)

func (a *app) shellCommand() *cobra.Command {
	return &cobra.Command{
		Use: "shell [SESSION] [flags] [-- COMMAND]", Short: "Run a shell or a command beside the agent", Args: sessionThenArgs,
		Long:    "Run a shell or a command beside the agent, in its sandbox." + aboutSession,
		Example: "  forge shell\n  forge shell calm-otter -- git status",
		RunE: func(cmd *cobra.Command, args []string) error {
			session, command := splitAtDash(cmd, args)
			return a.shell(cmd.Context(), first(session), command)
		},
	}
}

func (a *app) shell(ctx context.Context, name string, command []string) error {
	s, err := a.load(ctx, needs{engine: true})
	if err != nil {
		return err
	}
	if len(command) == 0 {
		command = []string{"bash", "--login"}
	}
	beside := api.ExecRequest{Session: name, Args: command, Terminal: terminal.Describe(a.console)}
	bridge, err := terminal.Open(a.console, terminal.Options{Raw: beside.Terminal != nil, Passthrough: s.config.TerminalPassthrough})
	if err != nil {
		return err
	}
	defer bridge.Close()
	exit, err := control.Converse(ctx, s.link, api.Shell, beside, wire.Exchange{
		Feed:    bridge.Feed,
		OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error { return bridge.Show(frame) },
	})
	if err != nil {
		return err
	}
	return exitWith(exit.Code)
}
