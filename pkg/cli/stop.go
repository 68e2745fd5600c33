package cli

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"forge/pkg/internal/control"
	"forge/pkg/internal/store"
)

func (a *app) stopCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stop [SESSION...]", Short: "Cut a session off from its model, save its work, and remove its sandbox"}
	all := cmd.Flags().Bool("all", false, "stop every running session, in every repository")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if *all && len(names) > 0 {
			return usageError("--all takes no session", "Give one or the other.")
		}
		return a.stop(cmd.Context(), names, *all)
	}
	return cmd
}

func (a *app) stop(ctx context.Context, names []string, all bool) error {
	s, err := a.locate(ctx, needs{engine: true})
	if err != nil {
		return err
	}
	if all {
		sessions, err := sessionsOf(ctx, s, false)
		if err != nil {
			return err
		}
		for _, session := range sessions {
			names = append(names, session.Name)
		}
		if len(names) == 0 {
			a.console.Notice("no session is running")
		}
	} else if len(names) == 0 {
		names = []string{""}
	}
	a.console.Progress("saving the work")
	// Together, so that no agent works on while another's work is saved.
	outcomes, failures := make([]control.Outcome, len(names)), make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() { outcomes[i], failures[i] = control.Call(ctx, s.link, control.Stop, name) })
	}
	stopping.Wait()
	code := 0
	for i, outcome := range outcomes {
		if failures[i] != nil {
			a.report(failures[i])
		} else {
			a.console.Say(summary(outcome))
		}
		if failures[i] != nil || outcome.Session.Workspace == store.Unsaved {
			code = exitFailure
		}
	}
	return exitWith(code)
}
