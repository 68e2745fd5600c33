package cli

import (
	"context"

	"github.com/cli/go-gh/v2/pkg/browser"
	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
)

func (a *app) openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "open [N]", Short: "Open the review page in your browser, signed in", Args: cobra.MaximumNArgs(1),
		Long: "Open the review page in your browser, signed in.\n" +
			"N is the number of a PR or an issue in `forge list`.",
	}
	printOnly := cmd.Flags().Bool("print", false, "print the link, which works once, and open nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		number, err := parseNumber(args)
		if err != nil {
			return err
		}
		return a.open(cmd.Context(), number, *printOnly)
	}
	return cmd
}

func (a *app) open(ctx context.Context, number int64, printOnly bool) error {
	s, err := a.load(ctx, needs{repository: true, engine: true, ownConnect: true})
	if err != nil {
		return err
	}
	var link string
	if s.config.Server != nil {
		link, err = linkFromPageServer(ctx, s, number)
	} else {
		a.console.Progress("starting the forge")
		link, err = control.Call(ctx, s.link, api.Open, number)
	}
	if err != nil {
		return err
	}
	if a.console.Done(); !printOnly {
		if err := browser.New("", a.console.Err, a.console.Err).Browse(link); err == nil {
			a.console.Notice("opened the review page in your browser")
			return nil
		}
		a.console.Notice("cannot start a browser. Open this link, which works once")
	}
	return a.console.Print(link + "\n")
}
