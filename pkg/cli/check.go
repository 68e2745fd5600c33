package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

type checkOptions struct {
	id     int64
	egress egressOptions
	json   bool
}

func newCheckCommand(l *loader) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check N",
		Short: "Run your check on a PR, in a fresh sandbox with no model",
		Long: "Run your check on a PR, in a fresh sandbox with no model.\n" +
			"N is a PR's number in `forge list`. The sandbox is as its session's, unless you give flags.\n" +
			"If it passes, further runs show whether the PR's tests prove its change.\n" +
			"The result is posted on the PR, and the exit code is 1 unless it passes.",
		Example: "  forge check 1 --check \"npm test\"",
		Args:    cobra.ExactArgs(1),
		PreRunE: takeNumber(&o.id),
		RunE:    runE(l, needs{repository: true, engine: true, sandbox: true}, &o, runCheck),
	}
	addSandboxFlags(cmd)
	o.egress.addFlags(cmd)
	addSettingFlag(cmd, "check", "FORGE_CHECK", "the `command` to run (default: FORGE_CHECK)")
	addJSONFlag(cmd, &o.json)
	return cmd
}

var errNoCheck = problem.New("no check is set", "Set one with `forge config set --local FORGE_CHECK \"make test\"`, or give --check.")

func checkCommand(s config.Settings) api.CheckCommand {
	return api.CheckCommand{Command: s.Check, Seconds: s.CheckSeconds, Tests: s.Tests, NoProof: slices.Equal(s.Tests, []string{config.None})}
}

func runCheck(ctx context.Context, e *env, o checkOptions) error {
	if e.config.Check == "" {
		return errNoCheck
	}
	launch, release, err := launchOnPull(ctx, e, o.egress, o.id)
	if err != nil {
		return err
	}
	defer release()
	result, err := control.Call(ctx, e.link, api.RunCheck, api.CheckRequest{ID: o.id, CheckSpec: api.CheckSpec{
		CheckCommand: checkCommand(e.config.Settings),
		Launch:       launch,
		Folder:       e.repo.Name,
	}})
	switch {
	case err != nil:
		return err
	case o.json:
		err = printJSON(e.console, []model.Check{result})
	case result.Log != "":
		err = e.console.Print(strings.TrimSuffix(result.Log, "\n") + "\n")
	}
	e.console.Done()
	e.console.Notice(fmt.Sprintf("check of #%d: %s", o.id, result.Summary()))
	if result.Sought() {
		e.console.Notice(strings.Join(append([]string{result.Finding()}, linesOf(result.ProofNames)...), "\n  "))
	}
	if err == nil && result.State != model.CheckPassed {
		return exitWith(exitFailure)
	}
	return err
}

func linesOf(names []string) (lines []string) {
	for _, name := range names {
		lines = append(lines, ui.Line(name))
	}
	return lines
}

// launchOnPull describes a fresh sandbox for a PR, and lets the supervisor have what goes in it until release is called.
func launchOnPull(ctx context.Context, e *env, egress egressOptions, id int64) (launch api.Launch, release func(), err error) {
	launch = api.Launch{Spec: newSpec(e.config.Settings), CanAsk: e.console.Interactive(), Spare: e.config.Spare}
	targets := []api.Target{{ID: id}}
	if err := configureTargets(ctx, e, egress, &launch, targets); err != nil {
		return launch, nil, err
	}
	if earlier := targets[0].Sandbox; earlier != nil {
		launch = launch.In(*earlier)
	} else if launch, err = withholdFromCheck(ctx, e, launch, id); err != nil {
		return launch, nil, err
	}
	// The forge does not have the submodules.
	snapshot, err := e.snapshot(ctx, workspace.Options{Clean: true})
	if err != nil {
		return launch, nil, err
	}
	release = func() { _ = snapshot.Close() }
	if err := sendLFSOfTargets(ctx, e, snapshot, targets, false); err != nil {
		release()
		return launch, nil, err
	}
	launch.Author, launch.Extras = snapshot.Author, snapshot.Extras
	e.offerExtras(snapshot)
	e.offerRefs()
	return launch.ForCheck(agent.Shell()), release, nil
}
