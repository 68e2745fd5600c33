package cli

import (
	"cmp"
	"context"
	"sync"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
)

func (a *app) stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop [SESSION...]", Short: "Cut a session off from its model, save its work, and remove its sandbox; or end a job",
		Long: "Cut a session off from its model, save its work, and remove its sandbox; or end a job.\n" +
			"`forge resume` carries on from there." + aboutSession,
	}
	all := cmd.Flags().Bool("all", false, "stop every running or starting session and every job, in every repository")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if *all && len(names) > 0 {
			return usageError("--all takes no session", "Give one or the other.")
		}
		return a.stop(cmd.Context(), names, *all)
	}
	return cmd
}

func (a *app) stop(ctx context.Context, names []string, all bool) error {
	s, err := a.load(ctx, needs{engine: true})
	if err != nil {
		return err
	}
	if all {
		return a.stopAll(ctx, s)
	}
	if len(names) == 0 {
		names = []string{""}
	}
	_, err = a.stopEach(ctx, s, names)
	return err
}

// stopAll looks twice, because a session may get from starting to running between the list and the stop.
func (a *app) stopAll(ctx context.Context, s *env) error {
	var names []string
	if s.hasState() {
		names = []string{api.EveryStart}
	}
	var failure error
	total := 0
	for range 2 {
		sessions, err := listSessions(ctx, s, false)
		if err != nil {
			return err
		}
		for _, session := range sessions {
			if session.State == model.Running {
				names = append(names, session.Name)
			}
		}
		stopped, err := a.stopEach(ctx, s, names)
		names, total, failure = nil, total+stopped, cmp.Or(failure, err)
	}
	if total == 0 && failure == nil {
		a.console.Notice("no session is running")
	}
	return failure
}

func (a *app) stopEach(ctx context.Context, s *env, names []string) (stopped int, err error) {
	if len(names) == 0 {
		return 0, nil
	}
	a.console.Progress("saving the work")
	// Together, so that no agent works on while another's work is saved.
	outcomes, failures := make([]api.Outcome, len(names)), make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() { outcomes[i], failures[i] = control.Call(ctx, s.link, api.Stop, name) })
	}
	stopping.Wait()
	code := 0
	for i, outcome := range outcomes {
		for _, name := range outcome.Cancelled {
			stopped++
			a.console.Notice("the start of " + name + " is cancelled")
		}
		if failures[i] != nil {
			a.report(failures[i])
		} else if outcome.Session.Name != "" || len(outcome.Jobs) > 0 {
			stopped++
			a.console.Say(summary(outcome))
		}
		if failures[i] != nil || outcome.Session.Workspace == model.WorkspaceUnsaved {
			code = exitFailure
		}
	}
	return stopped, exitWith(code)
}
