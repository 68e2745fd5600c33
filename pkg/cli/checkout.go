package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/workstation/checkout"
)

func (a *app) checkoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "checkout [N | SESSION]", Short: "Bring a PR, or all of a session's work, into a new local branch", Args: cobra.MaximumNArgs(1),
		Long: "Bring a PR, or all of a session's work, into a new local branch. It overwrites nothing, and does not switch branch.\n" +
			"N is a PR's number in `forge list`." + aboutSession,
		Example: "  forge checkout 1\n  forge checkout calm-otter -b try-it\n  forge checkout calm-otter --at 3f9c2a1b",
	}
	name := cmd.Flags().StringP("branch", "b", "", "the new branch's `name`")
	at := atFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.checkout(cmd.Context(), args, *name, *at) }
	return cmd
}

func (a *app) checkout(ctx context.Context, args []string, name, at string) error {
	number, _ := parseNumber(args)
	if number != 0 && at != "" {
		return usageError("--at takes a checkpoint of a session, and "+args[0]+" is a PR", "Name the session. `forge status --all` lists them.")
	}
	s, err := a.load(ctx, needs{repository: true, engine: true})
	if err != nil {
		return err
	}
	run := checkout.Run{Console: a.console, Link: s.link, Repo: s.repo, Branch: name}
	if number != 0 {
		return run.Pull(ctx, number)
	}
	return run.Session(ctx, first(args), at)
}
