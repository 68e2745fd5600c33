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

type stopOptions struct {
	sessions []string
	all      bool
}

func newStopCommand(l *loader) *cobra.Command {
	var o stopOptions
	cmd := &cobra.Command{
		Use:   "stop [SESSION...]",
		Short: "Cut a session off from its model, save its work, and remove its sandbox; or end a job",
		Long: "Cut a session off from its model, save its work, and remove its sandbox; or end a job.\n" +
			"`forge resume` carries on from there. For a job that has failed, it takes the failure out of `forge inbox`." + aboutSession,
		ValidArgsFunction: sessionNames(l, api.SessionState.Active),
		PreRunE:           o.parse,
		RunE:              runE(l, needs{engine: true}, &o, runStop),
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "stop every running or starting session and every job, in every repository")
	return cmd
}

func (o *stopOptions) parse(_ *cobra.Command, args []string) error {
	o.sessions = args
	if o.all && len(args) > 0 {
		return usageError("--all takes no session", "Give one or the other.")
	}
	return nil
}

func runStop(ctx context.Context, e *env, o stopOptions) error {
	if o.all {
		return stopAll(ctx, e)
	}
	if len(o.sessions) == 0 {
		o.sessions = []string{""}
	}
	_, err := stopEach(ctx, e, o.sessions)
	return err
}

// stopAll looks twice, because a session may get from starting to running between the list and the stop.
func stopAll(ctx context.Context, e *env) error {
	var names []string
	if e.hasState() {
		names = []string{api.EveryStart}
	}
	var failure error
	total := 0
	for range 2 {
		sessions, err := listSessions(ctx, e, false)
		if err != nil {
			return err
		}
		for _, session := range sessions {
			if session.State == model.Running {
				names = append(names, session.Name)
			}
		}
		stopped, err := stopEach(ctx, e, names)
		names, total, failure = nil, total+stopped, cmp.Or(failure, err)
	}
	if total == 0 && failure == nil {
		e.console.Notice("no session is running")
	}
	return failure
}

func stopEach(ctx context.Context, e *env, names []string) (stopped int, err error) {
	if len(names) == 0 {
		return 0, nil
	}
	e.console.Progress("saving the work")
	// Together, so that no agent works on while another's work is saved.
	outcomes, failures := make([]api.Outcome, len(names)), make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() { outcomes[i], failures[i] = control.Call(ctx, e.link, api.Stop, name) })
	}
	stopping.Wait()
	code := 0
	for i, outcome := range outcomes {
		for _, name := range outcome.Cancelled {
			stopped++
			e.console.Notice("the start of " + name + " is cancelled")
		}
		if failures[i] != nil {
			reportError(e.console, failures[i])
		} else if outcome.Session.Name != "" || len(outcome.Jobs) > 0 {
			stopped++
			e.console.Say(summary(outcome))
		}
		if failures[i] != nil || outcome.Session.Workspace == model.WorkspaceUnsaved {
			code = exitFailure
		}
	}
	return stopped, exitWith(code)
}
