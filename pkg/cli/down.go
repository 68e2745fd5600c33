package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

func (a *app) downCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "down", Short: "Stop every session, the forge and the supervisor, and keep all data", Args: cobra.NoArgs}
	purge := cmd.Flags().Bool("purge", false, "also delete the forge's repositories, every session's work, the state and the backup")
	yes := cmd.Flags().BoolP("yes", "y", false, "purge without asking")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.down(cmd.Context(), *purge, *yes) }
	return cmd
}

func (a *app) down(ctx context.Context, purge, yes bool) error {
	s, err := a.load(ctx, needs{})
	if err != nil {
		return err
	}
	if !s.hasState() {
		a.console.Notice("this install has no state, so there is nothing to stop or delete")
		return nil
	}
	if purge && !yes {
		if err := a.confirmPurge(ctx, s); err != nil {
			return err
		}
	}
	a.console.Progress("stopping")
	outcomes, err := control.Call(ctx, s.link, api.Down, purge)
	if err != nil {
		return err
	}
	if s.link.Server != nil {
		_, _ = callPageServer(ctx, s, pagesEnd, wire.None{}) // Most often there is none.
	}
	err = s.link.AwaitDown(ctx)
	if purge {
		return err // The supervisor has said what it deleted.
	}
	for _, outcome := range outcomes {
		if a.console.Say(summary(outcome)); outcome.Session.Workspace == model.WorkspaceUnsaved {
			err = errors.New("stopped, but some work is only in its kept workspace")
		}
	}
	if err == nil {
		a.console.Notice("stopped. All data is kept")
	}
	return err
}

func (a *app) confirmPurge(ctx context.Context, s *env) error {
	leftovers, err := callPrune(ctx, s, api.PruneRequest{Before: time.Now()})
	if err != nil {
		a.console.Notice("cannot tell what would be lost: " + err.Error())
	}
	var losses strings.Builder
	for _, leftover := range leftovers {
		for _, work := range leftover.Work {
			losses.WriteString(ui.Line(fmt.Sprintf("  %s, session %s: %s", leftover.Repo, leftover.Name, work)) + "\n")
		}
	}
	if losses.Len() > 0 {
		a.console.Say("This work has not been promoted, and would be lost:\n" + losses.String())
	} else if err == nil {
		a.console.Say("No session holds work that has not been promoted.\n")
	}
	data := "all of forge's data"
	if s.link.Server != nil {
		data += " on " + s.link.Server.To.String()
	}
	if !a.console.Interactive() {
		return problem.New("--purge deletes "+data+", and there is no terminal to ask at", "Add --yes if you mean it.")
	}
	agreed, err := a.console.Confirm(ctx, "Delete "+data+"?")
	if !agreed && err == nil {
		err = errors.New("nothing was deleted")
	}
	return err
}
