package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/terminal"
)

type shellOptions struct{ api.ExecRequest }

func newShellCommand(l *loader) *cobra.Command {
	var o shellOptions
	return &cobra.Command{
		Use:               "shell [SESSION] [flags] [-- COMMAND]",
		Short:             "Run a shell or a command beside the agent",
		Long:              "Run a shell or a command beside the agent, in its sandbox." + aboutSession,
		Example:           "  forge shell\n  forge shell calm-otter -- git status",
		Args:              sessionThenArgs,
		ValidArgsFunction: firstOnly(sessionNames(l, api.SessionState.Active)),
		PreRun: func(cmd *cobra.Command, args []string) {
			session, command := splitAtDash(cmd, args)
			o.Session, o.Args = optional(session), command
		},
		RunE: runE(l, needs{engine: true}, &o, runShell),
	}
}

func runShell(ctx context.Context, e *env, o shellOptions) error {
	if len(o.Args) == 0 {
		o.Args = []string{"bash", "--login"}
	}
	o.Terminal = terminal.Describe(e.console)
	options := terminal.Options{Raw: o.Terminal != nil, Passthrough: e.config.TerminalPassthrough}
	bridge, err := terminal.Open(e.console, options)
	if err != nil {
		return err
	}
	defer bridge.Close()
	exit, err := control.Converse(ctx, e.link, api.Shell, o.ExecRequest, bridge.Feed, bridge.Show)
	return cmp.Or(err, exitWith(exit.Code))
}
