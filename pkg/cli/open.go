package cli

import (
	"context"

	"github.com/cli/go-gh/v2/pkg/browser"
	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

type openOptions struct {
	id        int64
	printOnly bool
}

func newOpenCommand(l *loader) *cobra.Command {
	var o openOptions
	cmd := &cobra.Command{
		Use:     "open [N]",
		Short:   "Open the review page in your browser, signed in",
		Long:    "Open the review page in your browser, signed in.\nN is the number of a PR or an issue in `forge list`. Without it, the page is the inbox.",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: takeNumber(&o.id),
		RunE:    runE(l, needs{engine: true, noConnect: true}, &o, runOpen),
	}
	cmd.Flags().BoolVar(&o.printOnly, "print", false, "print the link, which works once, and open nothing")
	return cmd
}

func runOpen(ctx context.Context, e *env, o openOptions) error {
	if e.repo == nil && o.id != 0 {
		return problem.New(workspace.ErrNotRepository.Error(), "Run it in the PR's repository, or name that with --repo.")
	}
	if e.config.Server == nil {
		// A forge that must first be built or restored shows its progress here, and asks this command for commits.
		e.console.Progress("starting the forge")
		if _, err := control.Call(ctx, e.link, api.PagePath, o.id); err != nil {
			return err
		}
	}
	link, err := linkFromPageServer(ctx, e, o.id)
	if err != nil {
		return err
	}
	e.console.Done()
	warnOfSafari(e, link, "Use another browser, or run `forge config set FORGE_REVIEW_HOST 127.0.0.1`")
	if !o.printOnly {
		if err := browser.New("", e.console.Err, e.console.Err).Browse(link); err == nil {
			e.console.Notice("opened the review page in your browser")
			return nil
		}
		e.console.Notice("cannot start a browser. Open this link, which works once")
	}
	return e.console.Print(link + "\n")
}
