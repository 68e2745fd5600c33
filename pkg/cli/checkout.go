package cli

import (
	"context"

	"github.com/spf13/cobra"

	"forge/pkg/workstation/checkout"
)

type checkoutOptions struct {
	// pull is 0 for a session.
	pull                int64
	session, branch, at string
}

func newCheckoutCommand(l *loader) *cobra.Command {
	var o checkoutOptions
	cmd := &cobra.Command{
		Use:   "checkout [N | SESSION]",
		Short: "Bring a PR, or all of a session's work, into a new local branch",
		Long: "Bring a PR, or all of a session's work, into a new local branch. " +
			"It overwrites nothing, and does not switch branch.\nN is a PR's number in `forge list`." + aboutSession,
		Example: "  forge checkout 1\n  forge checkout calm-otter -b try-it\n  forge checkout calm-otter --at 3f9c2a1b",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true}, &o, runCheckout),
	}
	cmd.ValidArgsFunction = firstOnly(sessionNames(l, anySession))
	cmd.Flags().StringVarP(&o.branch, "branch", "b", "", "the new branch's `name`")
	addAtFlag(cmd, &o.at)
	return cmd
}

func (o *checkoutOptions) parse(_ *cobra.Command, args []string) error {
	o.session = optional(args)
	o.pull, _ = parseNumber(args)
	if o.pull != 0 && o.at != "" {
		return usageError("--at takes a checkpoint of a session, and "+args[0]+" is a PR",
			"Name the session. `forge status --all` lists them.")
	}
	return nil
}

func runCheckout(ctx context.Context, e *env, o checkoutOptions) error {
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	run := checkout.Run{Console: e.console, Link: e.link, Repo: e.repo, Scratch: scratch, Branch: o.branch}
	if o.pull != 0 {
		return run.Pull(ctx, o.pull)
	}
	return run.Session(ctx, o.session, o.at)
}
