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

type checkpointsOptions struct {
	session string
	json    bool
}

func newCheckpointsCommand(l *loader) *cobra.Command {
	var o checkpointsOptions
	cmd := &cobra.Command{
		Use:     "checkpoints [SESSION]",
		Short:   "List a session's saved states",
		Long:    "List a session's saved states, oldest first. `checkout` and `resume` take one with --at." + aboutSession,
		Example: "  forge checkpoints calm-otter\n  forge checkout calm-otter --at 3f9c2a1b",
		RunE:    runE(l, needs{engine: true}, &o, runCheckpoints),
	}
	takeSession(cmd, l, &o.session, anySession)
	addJSONFlag(cmd, &o.json)
	return cmd
}

func runCheckpoints(ctx context.Context, e *env, o checkpointsOptions) error {
	work, err := control.Call(ctx, e.link, api.Work, api.WorkRequest{Session: o.session})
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
	return printList(e.console, o.json, objects, rows,
		"session "+work.Session.Name+" has no checkpoint. One is made every 15 seconds, if there is work that is not pushed")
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
