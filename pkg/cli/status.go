package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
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
	Sandbox   string         `json:"sandbox"`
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

	Activity      model.ActivityState `json:"activity"`
	ActivitySince *time.Time          `json:"activitySince"`
	Task          string              `json:"task"`
	LastAction    string              `json:"lastAction"`

	model.Tokens
}

type statusOptions struct{ all, json bool }

func newStatusCommand(l *loader) *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use: "status", Short: "List the running sessions and the jobs of every repository",
		Args: cobra.NoArgs,
		RunE: runE(l, needs{}, &o, runStatus),
	}
	cmd.Flags().BoolVarP(&o.all, "all", "a", false, "add the sessions that have ended")
	addJSONFlag(cmd, &o.json)
	return cmd
}

func runStatus(ctx context.Context, e *env, o statusOptions) error {
	sessions, err := listSessions(ctx, e, o.all)
	if err != nil {
		return err
	}
	if !o.all {
		defer warnOfUnsaved(e.console, slices.Clone(sessions))
		sessions = slices.DeleteFunc(sessions, func(session api.SessionState) bool { return !session.Active() })
	}
	held := heldRequests(ctx, e, sessions)
	var objects []sessionJSON
	var jobs []api.Job
	rows := [][]string{{"NAME", "STATE", "AGE", "AGENT", "BRANCH", "PRS", "UNPUSHED", "TOKENS", "REPO"}}
	for _, session := range sessions {
		objects = append(objects, describeSession(session, held[session.Name]))
		if session.Job != nil {
			jobs = append(jobs, *session.Job)
		}
		if session.Commit != "" && (o.all || session.State == model.Running) {
			rows = append(rows, statusRow(session))
		}
	}
	switch {
	case o.json:
		return printJSON(e.console, objects)
	case len(sessions) == 0 && o.all:
		e.console.Notice("there is no session. `forge` starts one")
	case len(sessions) == 0:
		e.console.Notice("no session is running. --all adds those that have ended")
	default:
		err = printStatus(e.console, rows, activityRows(sessions), jobs)
	}
	for _, session := range sessions {
		for _, note := range []string{session.Warning, servicesNote(session), cmp.Or(session.SaveError, session.Checkpoint.Note)} {
			if session.State == model.Running && note != "" {
				e.console.Notice("session " + session.Name + ": " + ui.Line(note))
			}
		}
		for _, wanted := range held[session.Name] {
			e.console.Notice(waitingNotice(session.Name, wanted))
		}
	}
	return err
}

// describeSession gives an empty list as [], and never as null.
func describeSession(s api.SessionState, waiting []grant.Grant) sessionJSON {
	object := sessionJSON{
		Name: s.Name, Repo: s.Path, Agent: s.Agent, Model: s.Model, State: stateOf(s), Branch: s.Branch, Base: s.Base,
		Sandbox: s.Box, Container: s.Container, StartedAt: s.StartedAt, ExitCode: s.ExitCode, Items: append([]int64{}, s.Items...),
		Unpushed: s.Checkpoint.Unpushed(), SaveError: s.SaveError, SaveNote: s.Checkpoint.Note, Dropped: []string{},
		Limit: s.Limit, Grants: append([]grant.Grant{}, s.Egress.Grants...), Approval: s.Egress.Approval,
		Waiting:  append([]grant.Grant{}, waiting...),
		Activity: s.Activity.State, Task: s.Activity.Task, LastAction: s.Activity.Action,
		Tokens: s.Tokens,
	}
	if s.Activity.State != "" {
		object.ActivitySince = &s.Activity.Since
	}
	for _, dropped := range s.Dropped {
		object.Dropped = append(object.Dropped, model.CheckpointID(dropped.Commit))
	}
	if s.Job != nil {
		object.Job = new(s.Job.Result())
	}
	return object
}

// warnOfUnsaved names the ended sessions whose work is only in a volume, which the table leaves out.
func warnOfUnsaved(console *ui.Console, sessions []api.SessionState) {
	for _, session := range sessions {
		if !session.Active() && session.Workspace == model.WorkspaceUnsaved {
			console.Notice(fmt.Sprintf("the work of session %s is NOT SAVED. `forge stop %[1]s` tries again", session.Name))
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

func printStatus(console *ui.Console, sessionRows, activity [][]string, jobs []api.Job) error {
	var tables []string
	if len(sessionRows) > 1 {
		tables = append(tables, ui.Table(sessionRows))
	}
	if len(activity) > 0 {
		tables = append(tables, ui.Table(activity))
	}
	if len(jobs) > 0 {
		tables = append(tables, ui.Table(jobRows(jobs)))
	}
	defer explainFailures(console, jobs[max(0, len(jobs)-maxListed):])
	return console.Print(strings.Join(tables, "\n"))
}

// heldRequests asks only if there can be any. Without an engine there are none.
func heldRequests(ctx context.Context, e *env, sessions []api.SessionState) (held map[string][]grant.Grant) {
	if slices.ContainsFunc(sessions, func(session api.SessionState) bool {
		return session.State == model.Running && session.Egress.Approval == grant.Manual
	}) {
		held, _ = control.Call(ctx, e.link, api.Held, wire.None{})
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
	since := ui.Age(time.Since(session.StartedAt))
	return []string{
		session.Name, state, since, session.Agent, session.Branch, strings.Join(items, " "), work, tokensCell(session.Tokens), session.Path,
	}
}

// tokensCell gives the total that a budget counts, and how much of that was cached.
func tokensCell(used model.Tokens) string {
	short := func(count int64) string {
		// Rounding first keeps 999,999 from being shown as 1e+03k.
		rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", float64(count)), 64)
		return units.CustomSize("%.3g%s", rounded, 1000, []string{"", "k", "m", "b", "t"})
	}
	switch total := used.Input + used.Output; {
	case total == 0:
		return ""
	case used.Cached == 0:
		return short(total)
	default:
		return fmt.Sprintf("%s (%s cached)", short(total), short(used.Cached))
	}
}

func servicesNote(session api.SessionState) string {
	if session.ServicesDown == "" {
		return ""
	}
	return session.ServicesDown + ". In `forge shell " + session.Name + "`, `forge-guest services` has `logs NAME` and `reset`"
}
