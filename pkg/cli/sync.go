package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/handover"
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
		Short: "Give a session your newer commits and tags, or add your commits to its PR",
		Long: "Give a session your newer commits and tags. A running agent is told.\n" +
			"On a branch that `forge checkout` made, it also adds your commits there to that PR, which is then the default.\n" +
			"N is a PR's number in `forge list`, and means its session." + aboutSession,
		Example: "  forge sync\n  forge sync calm-otter\n  git switch \"$(forge checkout 1)\" && git commit -am Mend && forge sync",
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

func runSync(ctx context.Context, e *env, o syncOptions) error {
	branches := handover.Branches{Repo: e.repo, State: e.link.Paths.State}
	current, err := branches.Current(ctx)
	if err != nil {
		return err
	}
	if current.Name != "" && (o.session == "" || (o.pull != 0 && o.pull == current.Pull)) {
		return syncPull(ctx, e, branches, current)
	}
	if o.pull != 0 {
		if o.pull, o.session, err = sessionOfPull(ctx, e, o.pull); err != nil {
			return err
		}
	}
	session, err := findSession(ctx, e, o.session)
	if err != nil {
		return err
	}
	if current.Session == session.Name && (o.pull == 0 || current.Pull == 0 || o.pull == current.Pull) {
		return syncPull(ctx, e, branches, current)
	}
	if err := sendLFSOfBase(ctx, e, session); err != nil {
		return err
	}
	synced, err := syncRefs(ctx, e, api.SyncRequest{Session: session.Name})
	if err != nil {
		return err
	}
	reportSynced(e, synced)
	nameUnsynced(ctx, e, session)
	return nil
}

func sessionOfPull(ctx context.Context, e *env, typed int64) (id int64, session string, err error) {
	details, err := control.Call(ctx, e.link, api.Examine, typed)
	if err != nil {
		return 0, "", err
	}
	if details.Kind != model.PullRequest || details.Session == "" {
		return 0, "", problem.New(fmt.Sprintf("#%d is not the PR of a session", typed), "Name a session. `forge status --all` lists them.")
	}
	return details.ID, details.Session, nil
}

// syncRefs brings the base, the default branch and the tags of a session up to date.
func syncRefs(ctx context.Context, e *env, request api.SyncRequest) (api.Synced, error) {
	e.offerRefs()
	synced, err := control.Call(ctx, e.link, api.Sync, request)
	for _, branch := range synced.Moved {
		e.console.Notice(branch.Name + " " + branch.Change())
	}
	return synced, err
}

func reportSynced(e *env, synced api.Synced) {
	switch {
	case synced.Told:
		e.console.Notice(synced.Session + " is up to date, and its agent is told")
	case synced.Running:
		e.console.Notice(synced.Session + " is up to date")
	default:
		e.console.Notice(synced.Session + " will be up to date at its next run")
	}
}
