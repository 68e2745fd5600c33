package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/internal/control"
	"forge/pkg/internal/grant"
	"forge/pkg/internal/store"
	"forge/pkg/internal/supervisor"
	"forge/pkg/internal/wire"
)

// sessionJSON is one object of `forge status --json`.
type sessionJSON struct {
	Name      string         `json:"name"`
	Repo      string         `json:"repo"`
	Agent     string         `json:"agent"`
	Model     string         `json:"model"`
	State     store.State    `json:"state"`
	Branch    string         `json:"branch"`
	Container string         `json:"container"`
	StartedAt time.Time      `json:"startedAt"`
	ExitCode  *int           `json:"exitCode"`
	Base      string         `json:"base"`
	Items     []int64        `json:"items"`
	Unpushed  bool           `json:"unpushed"`
	SaveError string         `json:"saveError"`
	Limit     string         `json:"limit"`
	Grants    []grant.Grant  `json:"grants"`
	Approval  grant.Approval `json:"approval"`
	Waiting   []grant.Grant  `json:"waiting"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List the running sessions of every repository", Args: cobra.NoArgs}
	all, asJSON := cmd.Flags().BoolP("all", "a", false, "add the sessions that have ended"), cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context(), *all, *asJSON) }
	return cmd
}

func sessionsOf(ctx context.Context, s *setting, all bool) ([]control.SessionState, error) {
	if !supervisor.HasState(s.link.Paths) {
		return nil, nil
	}
	sessions, err := control.Call(ctx, s.link, control.Status, wire.None{})
	return slices.DeleteFunc(sessions, func(session control.SessionState) bool { return !all && session.State != store.Running }), err
}

func (a *app) status(ctx context.Context, all, asJSON bool) error {
	s, err := a.locate(ctx, needs{})
	if err != nil {
		return err
	}
	sessions, err := sessionsOf(ctx, s, all)
	if err != nil {
		return err
	}
	held := heldRequests(ctx, s, sessions)
	var objects []sessionJSON
	rows := [][]string{{"NAME", "STATE", "AGE", "AGENT", "BRANCH", "PRS", "UNPUSHED", "REPO"}}
	for _, session := range sessions {
		objects = append(objects, sessionJSON{
			Name: session.Name, Repo: session.Path, Agent: session.Agent, Model: session.Model, State: session.State, Branch: session.Branch,
			Container: session.Container, StartedAt: session.StartedAt, ExitCode: session.ExitCode, Base: session.Base,
			Items: append([]int64{}, session.Items...), Unpushed: session.Checkpoint.Commit != "", SaveError: session.SaveError, Limit: session.Limit,
			Grants: append([]grant.Grant{}, session.Egress.Grants...), Approval: session.Egress.Approval, Waiting: append([]grant.Grant{}, held[session.Name]...),
		})
		rows = append(rows, statusRow(session))
	}
	switch {
	case asJSON:
		return printJSON(a.console, objects)
	case len(sessions) == 0 && all:
		a.console.Notice("there is no session. `forge` starts one")
	case len(sessions) == 0:
		a.console.Notice("no session is running. --all adds those that have ended")
	default:
		err = printTable(a.console, rows)
	}
	for _, session := range sessions {
		for _, wanted := range held[session.Name] {
			a.console.Notice(waitingNotice(session.Name, wanted))
		}
	}
	return err
}

// heldRequests asks only if there can be any. Without an engine there are none.
func heldRequests(ctx context.Context, s *setting, sessions []control.SessionState) (held map[string][]grant.Grant) {
	if slices.ContainsFunc(sessions, func(session control.SessionState) bool {
		return session.State == store.Running && session.Egress.Approval == grant.Manual
	}) {
		held, _ = control.Call(ctx, s.link, control.Held, wire.None{})
	}
	return held
}

func statusRow(session control.SessionState) []string {
	state, work := string(session.State), unpushed(session.Checkpoint)
	if session.ExitCode != nil {
		state += fmt.Sprintf(" (%d)", *session.ExitCode)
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
