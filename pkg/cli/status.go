package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

// sessionJSON is one object of `forge status --json`.
type sessionJSON struct {
	Name      string         `json:"name"`
	Repo      string         `json:"repo"`
	Agent     string         `json:"agent"`
	Model     string         `json:"model"`
	State     model.State    `json:"state"`
	Branch    string         `json:"branch"`
	Container string         `json:"container"`
	StartedAt time.Time      `json:"startedAt"`
	ExitCode  *int           `json:"exitCode"`
	Base      string         `json:"base"`
	Items     []int64        `json:"items"`
	Unpushed  bool           `json:"unpushed"`
	SaveError string         `json:"saveError"`
	SaveNote  string         `json:"saveNote"`
	Dropped   []string       `json:"dropped"`
	Limit     string         `json:"limit"`
	Grants    []grant.Grant  `json:"grants"`
	Approval  grant.Approval `json:"approval"`
	Waiting   []grant.Grant  `json:"waiting"`
	Job       *api.JobResult `json:"job,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List the running sessions and the jobs of every repository", Args: cobra.NoArgs}
	all, asJSON := cmd.Flags().BoolP("all", "a", false, "add the sessions that have ended"), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context(), *all, *asJSON) }
	return cmd
}

func listSessions(ctx context.Context, s *env, all bool) ([]api.SessionState, error) {
	if !s.hasState() {
		return nil, nil
	}
	sessions, err := control.Call(ctx, s.link, api.Status, api.StatusRequest{Recent: !all})
	followMoves(s, sessions)
	return sessions, err
}

func (a *app) status(ctx context.Context, all, asJSON bool) error {
	s, err := a.load(ctx, needs{})
	if err != nil {
		return err
	}
	sessions, err := listSessions(ctx, s, all)
	if err != nil {
		return err
	}
	if !all {
		defer a.warnOfUnsaved(slices.Clone(sessions))
		sessions = slices.DeleteFunc(sessions, func(session api.SessionState) bool { return !session.Active() })
	}
	held := heldRequests(ctx, s, sessions)
	var objects []sessionJSON
	var jobs []api.Job
	rows := [][]string{{"NAME", "STATE", "AGE", "AGENT", "BRANCH", "PRS", "UNPUSHED", "REPO"}}
	for _, session := range sessions {
		objects = append(objects, sessionJSON{
			Name: session.Name, Repo: session.Path, Agent: session.Agent, Model: session.Model, State: stateOf(session), Branch: session.Branch,
			Container: session.Container, StartedAt: session.StartedAt, ExitCode: session.ExitCode, Base: session.Base,
			Items: append([]int64{}, session.Items...), Unpushed: session.Checkpoint.Unpushed(), SaveError: session.SaveError, Limit: session.Limit,
			SaveNote: session.Checkpoint.Note, Dropped: droppedIDs(session.Session),
			Grants: append([]grant.Grant{}, session.Egress.Grants...), Approval: session.Egress.Approval, Waiting: append([]grant.Grant{}, held[session.Name]...),
		})
		if session.Job != nil {
			objects[len(objects)-1].Job, jobs = new(session.Job.Result()), append(jobs, *session.Job)
		}
		if session.Commit != "" && (all || session.State == model.Running) {
			rows = append(rows, statusRow(session))
		}
	}
	switch {
	case asJSON:
		return printJSON(a.console, objects)
	case len(sessions) == 0 && all:
		a.console.Notice("there is no session. `forge` starts one")
	case len(sessions) == 0:
		a.console.Notice("no session is running. --all adds those that have ended")
	default:
		err = a.printStatus(rows, jobs)
	}
	for _, session := range sessions {
		for _, note := range []string{session.Warning, cmp.Or(session.SaveError, session.Checkpoint.Note)} {
			if session.State == model.Running && note != "" {
				a.console.Notice("session " + session.Name + ": " + ui.Line(note))
			}
		}
		for _, wanted := range held[session.Name] {
			a.console.Notice(waitingNotice(session.Name, wanted))
		}
	}
	return err
}

func droppedIDs(session api.Session) []string {
	ids := []string{}
	for _, dropped := range session.Dropped {
		ids = append(ids, model.CheckpointID(dropped.Commit))
	}
	return ids
}

// warnOfUnsaved names the ended sessions whose work is only in a volume, which the table leaves out.
func (a *app) warnOfUnsaved(sessions []api.SessionState) {
	for _, session := range sessions {
		if !session.Active() && session.Workspace == model.WorkspaceUnsaved {
			a.console.Notice(fmt.Sprintf("the work of session %s is NOT SAVED. `forge stop %[1]s` tries again", session.Name))
		}
	}
}

// stateOf counts a session as running for as long as its job is, also between two turns of its agent.
func stateOf(session api.SessionState) model.State {
	if session.State != model.Running && session.Active() {
		return model.State(session.Job.State)
	}
	return session.State
}

func (a *app) printStatus(sessionRows [][]string, jobs []api.Job) (err error) {
	if len(sessionRows) > 1 {
		err = printTable(a.console, sessionRows)
	}
	if len(sessionRows) > 1 && len(jobs) > 0 && err == nil {
		err = a.console.Print("\n")
	}
	if len(jobs) > 0 && err == nil {
		err = printTable(a.console, jobRows(jobs))
	}
	a.explainFailures(jobs[max(0, len(jobs)-maxListed):])
	return err
}

// heldRequests asks only if there can be any. Without an engine there are none.
func heldRequests(ctx context.Context, s *env, sessions []api.SessionState) (held map[string][]grant.Grant) {
	if slices.ContainsFunc(sessions, func(session api.SessionState) bool {
		return session.State == model.Running && session.Egress.Approval == grant.Manual
	}) {
		held, _ = control.Call(ctx, s.link, api.Held, wire.None{})
	}
	return held
}

func statusRow(session api.SessionState) []string {
	state, work := string(session.State), unpushed(session.Checkpoint)
	if session.ExitCode != nil {
		state += fmt.Sprintf(" (%d)", *session.ExitCode)
	}
	if len(session.Dropped) > 0 {
		work = strings.TrimPrefix(work+", dropped work", ", ")
	}
	if session.SaveError != "" {
		work = "NOT SAVED"
	}
	var items []string
	for _, id := range session.Items[:min(len(session.Items), maxListed)] {
		items = append(items, fmt.Sprintf("#%d", id))
	}
	if len(session.Items) > maxListed {
		items = append(items, "…")
	}
	return []string{session.Name, state, age(time.Since(session.StartedAt)), session.Agent, session.Branch, strings.Join(items, " "), work, session.Path}
}

func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}
