package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
)

// checkpointJSON is one object of `forge checkpoints --json`.
type checkpointJSON struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Summary string    `json:"summary"`
	Dropped string    `json:"dropped"`
}

func (a *app) checkpointsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "checkpoints [SESSION]", Short: "List a session's saved states", Args: cobra.MaximumNArgs(1),
		Long:    "List a session's saved states, oldest first. `checkout` and `resume` take one with --at." + aboutSession,
		Example: "  forge checkpoints calm-otter\n  forge checkout calm-otter --at 3f9c2a1b",
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.checkpoints(cmd.Context(), first(args), *asJSON)
	}
	return cmd
}

func atFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("at", "", "take the checkpoint with this `id`, and not the newest")
}

func (a *app) checkpoints(ctx context.Context, name string, asJSON bool) error {
	s, err := a.load(ctx, needs{engine: true})
	if err != nil {
		return err
	}
	work, err := control.Call(ctx, s.link, api.Work, api.WorkRequest{Session: name})
	if err != nil {
		return err
	}
	var objects []checkpointJSON
	rows := [][]string{{"ID", "TIME", "SUMMARY"}}
	for _, checkpoint := range work.Checkpoints {
		object := describeCheckpoint(work.Session, checkpoint)
		objects = append(objects, object)
		rows = append(rows, []string{object.ID, object.Time.Local().Format(time.DateTime), object.Summary})
	}
	switch {
	case asJSON:
		return printJSON(a.console, objects)
	case len(objects) == 0:
		a.console.Notice("session " + work.Session.Name + " has no checkpoint. One is made every 15 seconds, if there is work that is not pushed")
		return nil
	}
	return printTable(a.console, rows)
}

func describeCheckpoint(session api.Session, checkpoint model.Checkpoint) checkpointJSON {
	object := checkpointJSON{ID: model.CheckpointID(checkpoint.Commit), Time: checkpoint.At}
	if checkpoint.Commit == session.Checkpoint.Commit && session.Checkpoint.Digest != "" {
		checkpoint.Saved = session.Checkpoint
	}
	facts := []string{unpushed(checkpoint.Saved), checkpoint.About, checkpoint.Note}
	if session.BeforeCrash != nil && session.BeforeCrash.Commit == checkpoint.Commit {
		facts = append(facts, "the last before the crash")
	}
	for _, dropped := range session.Dropped {
		if dropped.Commit == checkpoint.Commit {
			object.Dropped = dropped.What
			facts = append(facts, "dropped since: "+dropped.What)
		}
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	object.Summary = cmp.Or(strings.Join(facts, "; "), "saved work")
	return object
}
