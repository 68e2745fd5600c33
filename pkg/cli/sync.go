package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
)

type syncOptions struct {
	// pull is 0 for a session.
	pull    int64
	session string
}

func newSyncCommand(l *loader) *cobra.Command {
	var o syncOptions
	cmd := &cobra.Command{
		Use:   "sync [SESSION | N]",
		Short: "Give a session your newer commits and tags",
		Long: "Give a session your newer commits and tags. A running agent is told, and its own branch stays as it is.\n" +
			"N is a PR's number in `forge list`, and means its session." + aboutSession,
		Example: "  forge sync\n  forge sync calm-otter",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true}, &o, runSync),
	}
	cmd.ValidArgsFunction = firstOnly(sessionNames(l, anySession))
	return cmd
}

func (o *syncOptions) parse(_ *cobra.Command, args []string) error {
	o.session = optional(args)
	o.pull, _ = parseNumber(args)
	return nil
}

func runSync(ctx context.Context, e *env, o syncOptions) (err error) {
	if o.pull != 0 {
		if o.session, err = sessionOfPull(ctx, e, o.pull); err != nil {
			return err
		}
	}
	return syncSession(ctx, e, o.session)
}

func sessionOfPull(ctx context.Context, e *env, id int64) (string, error) {
	details, err := control.Call(ctx, e.link, api.Examine, id)
	if err != nil {
		return "", err
	}
	if details.Kind != model.PullRequest || details.Session == "" {
		return "", problem.New(fmt.Sprintf("#%d is not the PR of a session", id), "Name a session. `forge status --all` lists them.")
	}
	return details.Session, nil
}

// syncSession brings the base, the default branch and the tags of a session up to date.
func syncSession(ctx context.Context, e *env, name string) error {
	e.offerRefs()
	synced, err := control.Call(ctx, e.link, api.Sync, name)
	if err != nil {
		return err
	}
	for _, branch := range synced.Moved {
		e.console.Notice(branch.Name + " " + branch.Change())
	}
	switch {
	case synced.Told:
		e.console.Notice(synced.Session + " is up to date, and its agent is told")
	case synced.Running:
		e.console.Notice(synced.Session + " is up to date")
	default:
		e.console.Notice(synced.Session + " will be up to date at its next run")
	}
	return nil
}
