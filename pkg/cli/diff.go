package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/checkout"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

type diffOptions struct {
	// pull is 0 for a session.
	pull           int64
	session        string
	stat, nameOnly bool
}

func newDiffCommand(l *loader) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff [N | SESSION]",
		Short: "Show what a PR changes, or what a session has changed so far",
		Long: "Show what a PR changes, or what a session has changed so far, committed or not.\n" +
			"Piped, it is a patch for `git apply`. It does not count as a look for a verdict: `forge review N` does.\n" +
			"N is a PR's number in `forge list`." + aboutSession,
		Example: "  forge diff\n  forge diff 1 --stat\n  forge diff calm-otter > work.patch",
		Args:    cobra.MaximumNArgs(1),
		PreRun: func(_ *cobra.Command, args []string) {
			o.session = optional(args)
			o.pull, _ = parseNumber(args)
		},
		RunE: runE(l, needs{repository: true, engine: true}, &o, runDiff),
	}
	cmd.ValidArgsFunction = firstOnly(sessionNames(l, anySession))
	cmd.Flags().BoolVar(&o.stat, "stat", false, "show only how much each file changes")
	cmd.Flags().BoolVar(&o.nameOnly, "name-only", false, "show only the names of the files")
	cmd.MarkFlagsMutuallyExclusive("stat", "name-only")
	return cmd
}

func runDiff(ctx context.Context, e *env, o diffOptions) error {
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	var from, to string
	if o.pull != 0 {
		from, to, err = pullChanges(ctx, e, scratch, o.pull)
	} else {
		from, to, err = checkout.Run{Console: e.console, Link: e.link, Repo: e.repo, Scratch: scratch}.Changes(ctx, o.session)
	}
	if err != nil {
		return err
	}
	piped := ui.Terminal(e.console.Out) == nil
	return paginate(e.console, func(w io.Writer) error {
		switch {
		case o.stat:
			return inspect.WriteStat(ctx, scratch.Git, from, to, w)
		case o.nameOnly:
			return inspect.WriteNames(ctx, scratch.Git, from, to, w, !piped)
		case piped:
			return inspect.WritePatch(ctx, scratch.Git, from, to, w)
		}
		return inspect.WriteDiff(ctx, scratch.Git, from, to, w, e.console.Style().Colour)
	})
}

func pullChanges(ctx context.Context, e *env, scratch *workspace.Scratch, id int64) (from, to string, err error) {
	details, err := control.Call(ctx, e.link, api.Examine, id)
	if err != nil {
		return "", "", err
	}
	pull, err := proposal.Load(ctx, e.link, scratch, details)
	if err != nil {
		return "", "", err
	}
	if !pull.IsPull() {
		return "", "", problem.New(fmt.Sprintf("#%d is an issue, and has no diff", id),
			fmt.Sprintf("Read it with `forge review %d`.", id))
	}
	return pull.From, pull.HeadID, nil
}
