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

type downOptions struct{ purge, yes bool }

func newDownCommand(l *loader) *cobra.Command {
	var o downOptions
	cmd := &cobra.Command{
		Use: "down", Short: "Stop every session, the forge and the supervisor, and keep all data",
		Args: cobra.NoArgs,
		RunE: runE(l, needs{}, &o, runDown),
	}
	cmd.Flags().BoolVar(&o.purge, "purge", false,
		"also delete the forge's repositories, every session's work, the state and the backup")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "purge without asking")
	return cmd
}

func runDown(ctx context.Context, e *env, o downOptions) error {
	if !e.hasState() {
		e.console.Notice("this install has no state, so there is nothing to stop or delete")
		return nil
	}
	if o.purge && !o.yes {
		if err := confirmPurge(ctx, e); err != nil {
			return err
		}
	}
	e.console.Progress("stopping")
	// The page goes first, because an open tab would start the supervisor again. Most often there is none.
	_, _ = callPageServer(ctx, e, pagesEnd, wire.None{})
	outcomes, err := control.Call(ctx, e.link, api.Down, o.purge)
	if err != nil {
		return err
	}
	err = e.link.AwaitDown(ctx)
	if o.purge {
		return err // The supervisor has said what it deleted.
	}
	for _, outcome := range outcomes {
		e.console.Say(summary(outcome))
		if outcome.Session.Workspace == model.WorkspaceUnsaved {
			err = errors.New("stopped, but some work is only in its kept workspace")
		}
	}
	if err == nil {
		e.console.Notice("stopped. All data is kept")
	}
	return err
}

func confirmPurge(ctx context.Context, e *env) error {
	leftovers, err := callPrune(ctx, e, api.PruneRequest{Before: time.Now()})
	if err != nil {
		e.console.Notice("cannot tell what would be lost: " + err.Error())
	}
	var losses strings.Builder
	for _, leftover := range leftovers {
		for _, work := range leftover.Work {
			losses.WriteString(ui.Line(fmt.Sprintf("  %s, session %s: %s", leftover.Repo, leftover.Name, work)) + "\n")
		}
	}
	if losses.Len() > 0 {
		e.console.Say("This work has not been promoted, and would be lost:\n" + losses.String())
	} else if err == nil {
		e.console.Say("No session holds work that has not been promoted.\n")
	}
	data := "all of forge's data"
	if e.link.Server != nil {
		data += " on " + e.link.Server.To.String()
	}
	if !e.console.Interactive() {
		return problem.New("--purge deletes "+data+", and there is no terminal to ask at", "Add --yes if you mean it.")
	}
	agreed, err := e.console.Confirm(ctx, "Delete "+data+"?")
	if !agreed && err == nil {
		err = errors.New("nothing was deleted")
	}
	return err
}
