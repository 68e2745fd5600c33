package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check N", Short: "Run your check on a PR, in a fresh sandbox with no model", Args: cobra.ExactArgs(1),
		Long: "Run your check on a PR, in a fresh sandbox with no model.\n" +
			"N is a PR's number in `forge list`. The result is posted on the PR, and the exit code is 1 unless it passes.",
		Example: "  forge check 1 --check \"npm ci && npm test\" --allow npm",
	}
	var egress egressFlags
	egress.add(cmd)
	command := cmd.Flags().String("check", "", "the `command` to run (default: FORGE_CHECK)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := parseNumber(args)
		if err != nil {
			return err
		}
		result, err := a.check(cmd.Context(), id, *command, &egress)
		if err != nil {
			return err
		}
		return a.reportCheck(id, result, *asJSON)
	}
	return cmd
}

func (a *app) check(ctx context.Context, id int64, command string, egress *egressFlags) (none model.Check, _ error) {
	s, err := a.load(ctx, needs{repository: true, engine: true}, config.Entry{Key: "FORGE_CHECK", Value: command, Source: "--check"})
	if err != nil {
		return none, err
	}
	if s.config.Check == "" {
		return none, problem.New("no check is set", "Set one with `forge config set --local FORGE_CHECK \"make test\"`, or give --check.")
	}
	launch := api.Launch{Spec: model.Spec{Limits: limitsOf(s.config.Settings), Budget: budgetOf(s, true)}}
	if err := a.configureSandbox(ctx, s, egress, &launch); err != nil {
		return none, err
	}
	// The forge does not have the submodules.
	snapshot, err := a.snapshot(ctx, s, workspace.Options{Clean: true})
	if err != nil {
		return none, err
	}
	defer func() { _ = snapshot.Close() }()
	launch.Author, launch.Extras = snapshot.Author, snapshot.Extras
	s.offerExtras(snapshot)
	return control.Call(ctx, s.link, api.RunCheck, api.CheckRequest{ID: id, CheckSpec: api.CheckSpec{
		CheckCommand: api.CheckCommand{Command: s.config.Check, Seconds: s.config.CheckSeconds}, Launch: launch.ForCheck(agent.Shell()), Folder: s.repo.Name,
	}})
}

func (a *app) reportCheck(id int64, result model.Check, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(a.console, []model.Check{result})
	} else if result.Log != "" {
		err = a.console.Print(strings.TrimSuffix(result.Log, "\n") + "\n")
	}
	a.console.Done()
	a.console.Notice(fmt.Sprintf("check of #%d: %s", id, result.Summary()))
	if err == nil && result.State != model.CheckPassed {
		return exitWith(exitFailure)
	}
	return err
}
