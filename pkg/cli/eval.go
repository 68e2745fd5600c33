package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/git/mixture"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/eval"
	"forge/pkg/workstation/workspace"
)

// maxPairs keeps the jobs of one run to what one command can follow.
const maxPairs = 20

type evalOptions struct {
	launchOptions
	agents        []string
	tasks         int
	restart, json bool
}

func newEvalCommand(l *loader) *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval [flags] [-- ARGS]",
		Short: "Score agents and models on past commits of this repository",
		Long: "Score agents and models on past commits of this repository.\n" +
			"Each agent redoes, with each model, commits that their tests prove. It gets the parent and the message, and those tests then grade it.\n" +
			"After an interruption or a crash, the same command goes on where it was.",
		Example: "  forge eval --agent claude,aider --model qwen3-coder,devstral\n  forge eval --tasks 30 --json",
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true, sandbox: true}, &o, runEval),
	}
	o.addAgentFlags(cmd)
	addSettingFlag(cmd, "check", "FORGE_CHECK", "the `command` that runs the tests (default: FORGE_CHECK)")
	addJobsFlag(cmd)
	flags := cmd.Flags()
	flags.Lookup("model").Usage = "the `models`, with commas between them (default: an installed one that suits each agent)"
	flags.Lookup("agent").Usage = "the `agents`, with commas between them (default claude)"
	delete(flags.Lookup("agent").Annotations, settingKey) // The setting is one name.
	flags.IntVar(&o.tasks, "tasks", 10, "how many `commits` each agent redoes with each model")
	flags.BoolVar(&o.restart, "restart", false, "pick the commits anew, and do not go on from an earlier run")
	addJSONFlag(cmd, &o.json)
	return cmd
}

func (o *evalOptions) parse(cmd *cobra.Command, args []string) error {
	before, _ := splitAtDash(cmd, args)
	if err := cobra.NoArgs(cmd, before); err != nil {
		return misuse(err)
	}
	if o.tasks < 1 || o.tasks > eval.MaxTasks {
		return usageError(fmt.Sprintf("--tasks is %d", o.tasks), fmt.Sprintf("Give a number from 1 to %d.", eval.MaxTasks))
	}
	o.agents = commaList(cmd.Flag("agent").Value.String())
	return o.launchOptions.parse(cmd, args)
}

func runEval(ctx context.Context, e *env, o evalOptions) error {
	check := checkCommand(e.config.Settings)
	if check.Command == "" {
		return errNoCheck
	}
	if check.NoProof {
		return problem.New("FORGE_TESTS is none, so no commit can be proved", "Unset it, or give it the patterns of your test files.")
	}
	pairs, err := evalLaunches(ctx, e, o)
	if err != nil {
		return err
	}
	wanted := eval.Journal{Check: fmt.Sprintf("%q %q", check.Command, check.Tests), Head: e.repo.Head, Wanted: o.tasks}
	for _, pair := range pairs {
		wanted.Pairs = append(wanted.Pairs, pairKey(pair))
	}
	journal, err := eval.Open(filepath.Join(e.link.Paths.State, supervisor.EvalFolder, e.repo.Slug+".json"), wanted, o.restart)
	if err != nil {
		return err
	}
	if journal.HasJobs() {
		e.console.Notice("going on where the last `forge eval` stopped")
	} else if err := pickTasks(ctx, e, journal, api.CheckSpec{CheckCommand: check, Launch: pairs[0], Folder: e.repo.Name}); err != nil {
		return err
	}
	if len(journal.Tasks) < o.tasks {
		e.console.Notice(fmt.Sprintf("forge has found only %d of the %d tasks that you want", len(journal.Tasks), o.tasks))
	}
	return evalRun{e, journal, pairs, check}.finish(ctx, o.json)
}

// evalLaunches returns one for each agent with each model. They share their sandbox and their grants.
func evalLaunches(ctx context.Context, e *env, o evalOptions) (pairs []api.Launch, err error) {
	agents, models := o.agents, commaList(e.flags["model"].Value)
	if len(agents) == 0 {
		agents = []string{e.config.Agent}
	}
	if len(models) == 0 {
		models = []string{e.config.Model}
	}
	if len(agents)*len(models) > maxPairs {
		return nil, usageError(fmt.Sprintf("one run takes at most %d pairs of an agent and a model", maxPairs), "Name fewer.")
	}
	for i := range len(agents) * len(models) {
		spec := newSpec(e.config.Settings)
		spec.Agent, spec.Model = agents[i/len(models)], models[i%len(models)]
		launch, err := chooseAgent(ctx, e, o.launchOptions, spec)
		if err != nil {
			return nil, err
		}
		if !launch.Program.NeedsModel && len(o.args) == 0 {
			return nil, usageError(launch.Agent+" cannot read a task", "Give it a command after --, which gets the task on its input, or choose another --agent.")
		}
		if err := addOwnFiles(e.console, &launch); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(pairs, func(other api.Launch) bool { return pairKey(other) == pairKey(launch) }) {
			pairs = append(pairs, launch)
		}
	}
	first := &pairs[0]
	if err := configureSandbox(ctx, e, o.egress, first); err != nil {
		return nil, err
	}
	for i := range pairs {
		pairs[i] = pairs[i].In(api.Sandbox{Environment: first.Environment, Limits: first.Limits, Given: first.Given})
		pairs[i].Egress, pairs[i].Network, pairs[i].Sources = first.Egress, first.Network, first.Sources
	}
	return pairs, nil
}

// pickTasks puts the user's history in the forge, which the agents of a run never see, and proves commits there.
func pickTasks(ctx context.Context, e *env, journal *eval.Journal, check api.CheckSpec) error {
	snapshot, err := e.snapshot(ctx, workspace.Options{Clean: true})
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Close() }()
	if snapshot.Commit != snapshot.Head {
		return problem.New("no commit is usable, because this clone has no history, or only a part of it", "Run `git fetch --unshallow`, or use a full clone.")
	}
	start := api.StartRequest{Launch: check.Launch}
	e.startFrom(snapshot, &start)
	check.Launch = start.ForCheck(agent.Shell())
	base, err := control.Call(ctx, e.link, api.ImportBase, start)
	if err != nil || journal.Picked {
		return err
	}
	prove := func(ctx context.Context, task *model.Task) (model.Check, error) {
		request := api.CommitRequest{CheckSpec: check, On: base}
		task.ForgeSlug, request.On.Commit, request.On.Fork = base.ForgeSlug, task.Commit, task.Parent
		result, err := control.Call(ctx, e.link, api.CheckCommit, request)
		return result, cmp.Or(ctx.Err(), err)
	}
	return eval.Picker{Repo: e.repo.Git, Rules: mixture.Rules{Tests: check.Tests}, Console: e.console, Prove: prove}.Pick(ctx, journal)
}
