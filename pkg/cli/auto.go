package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/session"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/feedback"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/workspace"
)

type autoOptions struct {
	launchOptions
	tasks                          []string
	targets                        []api.Target
	name, reviewModel, message     string
	watch, review, noHistory, json bool
	attempts                       int
}

func newAutoCommand(l *loader) *cobra.Command {
	var o autoOptions
	cmd := &cobra.Command{
		Use:   "auto [TARGET…] [flags] [-- ARGS]",
		Short: "Turn issues into checked PRs, or revise PRs from your comments, unattended",
		Long: "Turn issues into checked PRs, or revise PRs from your comments, unattended.\n" +
			"A target is the number of an issue or a PR in the forge, the URL of one on GitHub, or a task given with -p.\n" +
			"A PR that is on GitHub is also revised from its comments, failed checks and conflicts there.",
		Example: "  forge auto 3 4 5 -j 2\n  forge auto https://github.com/OWNER/REPO/issues/12 --watch -d\n" +
			"  forge auto https://github.com/OWNER/REPO/pull/34 -m \"add tests\"\n" +
			"  forge auto -p \"add a --quiet flag\" --check \"make test\" --review\n" +
			"  forge auto 3 --attempts 4 --model qwen3-coder,devstral",
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true, sandbox: true}, &o, runAuto),
	}
	o.addAgentFlags(cmd)
	addSettingFlag(cmd, "check", "FORGE_CHECK", "the `command` that tests each PR, or none (default: FORGE_CHECK)")
	addSettingFlag(cmd, "notify", "FORGE_NOTIFY", "announce the end with desktop (default), none, or a `command`")
	addJobsFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.tasks, "prompt", "p", nil, "a `task`, which is a target of its own; - reads it from standard input")
	flags.StringVarP(&o.message, "message", "m", "", "`text` of yours for the agent of each target, such as what to change in a PR")
	flags.BoolVarP(&o.detached, "detach", "d", false, "queue the jobs, print their names, and return")
	flags.BoolVar(&o.watch, "watch", false, "revise each PR whenever you request changes, until it is approved or closed")
	flags.IntVar(&o.attempts, "attempts", 1, "start afresh up to this many `times` until a PR is proved; --model may then list several")
	flags.BoolVar(&o.review, "review", false, "have a second agent review each PR, and the first answer it")
	flags.StringVar(&o.reviewModel, "review-model", "", "the reviewing agent's `model`; implies --review")
	flags.StringVar(&o.name, "name", "", "the `name` of the one job, and of its session")
	flags.BoolVar(&o.noHistory, "no-history", false, "send the files of this commit, and no earlier one")
	addJSONFlag(cmd, &o.json)
	return cmd
}

func addJobsFlag(cmd *cobra.Command) {
	cmd.Flags().IntP("jobs", "j", 0, "start a job while fewer than this many `jobs` run (default 1)")
	_ = cmd.Flags().SetAnnotation("jobs", settingKey, []string{"FORGE_JOBS"})
}

func (o *autoOptions) parse(cmd *cobra.Command, args []string) (err error) {
	words, _ := splitAtDash(cmd, args)
	if o.targets, err = parseTargets(cmd.InOrStdin(), words, o.tasks); err != nil {
		return err
	}
	if o.name != "" && len(o.targets) > 1 {
		return usageError("--name is for one target", "Leave it out, or queue them one by one.")
	}
	if o.attempts < 1 || o.attempts > job.MaxAttempts {
		return usageError(fmt.Sprintf("--attempts is %d", o.attempts), fmt.Sprintf("Give a number from 1 to %d.", job.MaxAttempts))
	}
	if err := session.CheckName(o.name); o.name != "" && err != nil {
		return misuse(err)
	}
	if cmd.Flags().Changed("message") {
		if o.message, err = readMessage(cmd.InOrStdin(), o.message); err != nil {
			return err
		}
	}
	return o.launchOptions.parse(cmd, args)
}

func runAuto(ctx context.Context, e *env, o autoOptions) error {
	jobs, idle, err := queueJobs(ctx, e, o)
	if err != nil {
		return err
	}
	if o.detached || len(jobs) == 0 {
		return reportQueued(e.console, append(jobs, idle...), o.json)
	}
	if jobs, err = followJobs(ctx, e, jobs, o.watch); err != nil {
		return err
	}
	defer notifyDesktop(ctx, e, jobs)
	defer nameDroppedWork(ctx, e, jobs)
	return reportJobs(e.console, append(jobs, idle...), o.json)
}

// queueJobs also returns a result for each target that needs no job. That has no name.
func queueJobs(ctx context.Context, e *env, o autoOptions) (jobs, idle []api.Job, err error) {
	models, err := modelsInTurn(e, o.attempts)
	if err != nil {
		return nil, nil, err
	}
	linked, err := linkTargets(ctx, e, o)
	if err != nil {
		return nil, nil, err
	}
	launch, err := jobLaunch(ctx, e, o, models)
	if err != nil {
		return nil, nil, err
	}
	reader := &feedback.Reader{
		Console: e.console, Link: e.link, Repo: e.repo, Instructed: o.message != "", NoHistory: o.noHistory,
		Settings: github.Settings{Repo: e.config.GitHubRepo, Owner: e.config.GitHubOwner},
	}
	defer func() { _ = reader.Close() }()
	targets, idle := readGitHub(ctx, reader, o.targets, linked)
	if len(targets) == 0 {
		return nil, idle, nil
	}
	withholdSecrets(e, launch, targets)
	e.offerRefs(reader.Fetched...)
	markConflicts(ctx, e, targets)
	if e.config.Check == "" {
		e.console.Notice("no check is set, so nothing tests the PRs. " +
			"`forge config set --local FORGE_CHECK \"make test\"` sets one")
	}
	jobs, err = submit(ctx, e, "", api.Order{
		StartRequest: api.StartRequest{Launch: launch, Name: o.name, NoHistory: o.noHistory},
		Targets:      targets,
		Message:      o.message,
		Parallel:     e.config.Jobs,
		Watch:        o.watch,
		Review:       o.review || o.reviewModel != "",
		ReviewModel:  o.reviewModel,
		Check:        checkCommand(e.config.Settings),
		Notify:       notifyFor(e),
		Attempts:     o.attempts,
		Models:       models,
	})
	return jobs, idle, err
}

// modelsInTurn returns those that --model lists, if it lists several.
func modelsInTurn(e *env, attempts int) ([]string, error) {
	if attempts > 1 && e.config.Check == "" {
		return nil, errNoCheck
	}
	models := commaList(e.flags["model"].Value)
	if len(models) > attempts {
		return nil, usageError(fmt.Sprintf("--model lists %d models, and each takes an attempt", len(models)), fmt.Sprintf("Add --attempts %d.", len(models)))
	}
	if len(models) < 2 {
		return nil, nil
	}
	return models, nil
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// jobLaunch says how each job runs its agent, and gives the targets that go on in a session its sandbox.
func jobLaunch(ctx context.Context, e *env, o autoOptions, models []string) (api.Launch, error) {
	spec := newSpec(e.config.Settings)
	spec.Model = cmp.Or(optional(models), spec.Model)
	launch, err := chooseAgent(ctx, e, o.launchOptions, spec)
	if err != nil {
		return launch, err
	}
	if hasItems := len(o.targets) > len(o.tasks); hasItems && !launch.Program.NeedsModel && len(o.args) == 0 {
		return launch, usageError(launch.Agent+" cannot read an issue",
			"Give it a command after --, which gets the issue on its input, or choose another --agent.")
	}
	if err := addOwnFiles(e.console, &launch); err != nil {
		return launch, err
	}
	if err := configureTargets(ctx, e, o.egress, &launch, o.targets); err != nil {
		return launch, err
	}
	for _, name := range append(slices.Clone(models), o.reviewModel) {
		if name == "" {
			continue
		}
		other := launch
		other.Model = name
		if err := checkModelServer(other); err != nil {
			return launch, err
		}
	}
	return launch, nil
}

// submit leaves uncommitted work out, because forge would commit it along with the agent's. onto, if set, stands in place of HEAD.
func submit(ctx context.Context, e *env, onto string, order api.Order) ([]api.Job, error) {
	snapshot, err := e.snapshot(ctx, workspace.Options{Clean: true, NoHistory: order.NoHistory, Onto: onto})
	if err != nil {
		return nil, err
	}
	defer func() { _ = snapshot.Close() }()
	if onto != "" {
		snapshot.Notices = nil // They are of the present checkout, and so is the git-lfs content of the targets.
	} else if err := sendLFSOfTargets(ctx, e, snapshot, order.Targets, order.NoHistory); err != nil {
		return nil, err
	}
	e.startFrom(snapshot, &order.StartRequest)
	return control.Call(ctx, e.link, api.Auto, order)
}
