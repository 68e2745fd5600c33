package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/supervisor/session"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

type autoOptions struct {
	*launchFlags
	tasks                            []string
	name, reviewModel, check, notify string
	jobs                             int
	watch, review, noHistory, asJSON bool
}

func (a *app) autoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "auto [TARGET…] [flags] [-- ARGS]", Short: "Turn issues into checked PRs, or revise PRs from your comments, unattended",
		Long: "Turn issues into checked PRs, or revise PRs from your comments, unattended.\n" +
			"A target is the number of an issue or a PR in the forge, the URL of an issue on GitHub, or a task given with -p.",
		Example: "  forge auto 3 4 5 -j 2\n  forge auto https://github.com/OWNER/REPO/issues/12 --watch -d\n  forge auto -p \"add a --quiet flag\" --check \"make test\" --review",
	}
	o, flags := autoOptions{launchFlags: addAgentFlags(cmd)}, cmd.Flags()
	flags.StringArrayVarP(&o.tasks, "prompt", "p", nil, "a `task`, which is a target of its own; - reads it from standard input")
	flags.BoolVarP(&o.detached, "detach", "d", false, "queue the jobs, print their names, and return")
	flags.IntVarP(&o.jobs, "jobs", "j", 0, "start a job while fewer than this many `jobs` run (default 1)")
	flags.StringVar(&o.check, "check", "", "the `command` that tests each PR, or none (default: FORGE_CHECK)")
	flags.BoolVar(&o.watch, "watch", false, "revise each PR whenever you request changes, until it is approved or closed")
	flags.BoolVar(&o.review, "review", false, "have a second agent review each PR, and the first answer it")
	flags.StringVar(&o.reviewModel, "review-model", "", "the reviewing agent's `model`; implies --review")
	flags.StringVar(&o.notify, "notify", "", "announce the end with desktop (default), none, or a `command`")
	flags.StringVar(&o.name, "name", "", "the `name` of the one job, and of its session")
	flags.BoolVar(&o.noHistory, "no-history", false, "send the files of this commit, and no earlier one")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		words, agentArgs := splitAtDash(cmd, args)
		o.asJSON = *asJSON
		return a.auto(cmd.Context(), o, words, agentArgs)
	}
	return cmd
}

func (o autoOptions) settings() []config.Entry {
	entries := append(o.entries(), config.Entry{Key: "FORGE_CHECK", Value: o.check, Source: "--check"}, config.Entry{Key: "FORGE_NOTIFY", Value: o.notify, Source: "--notify"})
	if o.cmd.Flags().Changed("jobs") {
		entries = append(entries, config.Entry{Key: "FORGE_JOBS", Value: strconv.Itoa(o.jobs), Source: "--jobs"})
	}
	return entries
}

func (o autoOptions) checkUsage(targets int) error {
	if _, err := config.Load(o.settings(), nil); err != nil {
		return misuse(err)
	}
	if o.name != "" && targets > 1 {
		return usageError("--name is for one target", "Leave it out, or queue them one by one.")
	}
	if err := session.CheckName(o.name); o.name != "" && err != nil {
		return misuse(err)
	}
	return o.launchFlags.check()
}

func (a *app) auto(ctx context.Context, o autoOptions, words, args []string) error {
	targets, err := a.parseTargets(words, o.tasks)
	if err != nil {
		return err
	}
	if err := o.checkUsage(len(targets)); err != nil {
		return err
	}
	s, err := a.load(ctx, needs{repository: true, engine: true}, o.settings()...)
	if err != nil {
		return err
	}
	order, err := a.order(ctx, s, o, args, len(words) > 0)
	if err != nil {
		return err
	}
	order.Targets = a.readGitHubIssues(ctx, targets)
	jobs, err := a.submit(ctx, s, order)
	if err != nil {
		return err
	}
	if o.detached {
		return a.reportQueued(jobs, o.asJSON)
	}
	if jobs, err = a.followJobs(ctx, s, jobs, o.watch); err != nil {
		return err
	}
	defer notifyDesktop(ctx, s, jobs)
	defer a.nameDroppedWork(ctx, s, jobs)
	return a.reportJobs(jobs, o.asJSON)
}

func (a *app) order(ctx context.Context, s *env, o autoOptions, args []string, hasItems bool) (order api.Order, err error) {
	launch, err := a.chooseAgent(o.launchFlags, s, args)
	if err != nil {
		return order, err
	}
	if !launch.Program.NeedsModel && len(args) == 0 && hasItems {
		return order, usageError(launch.Agent+" cannot read an issue", "Give it a command after --, which gets the issue on its input, or choose another --agent.")
	}
	launch.Budget = budgetOf(s, true)
	if err := a.addOwnFiles(&launch, s.config.Bring); err != nil {
		return order, err
	}
	if err := a.configureSandbox(ctx, s, &o.egress, &launch); err != nil {
		return order, err
	}
	if reviewer := launch; o.reviewModel != "" {
		reviewer.Model = o.reviewModel
		err = checkModelServer(reviewer)
	}
	if s.config.Check == "" {
		a.console.Notice("no check is set, so nothing tests the PRs. `forge config set --local FORGE_CHECK \"make test\"` sets one")
	}
	return api.Order{
		StartRequest: api.StartRequest{Launch: launch, Name: o.name, NoHistory: o.noHistory},
		Parallel:     s.config.Jobs, Watch: o.watch, Review: o.review || o.reviewModel != "", ReviewModel: o.reviewModel,
		Check: api.CheckCommand{Command: s.config.Check, Seconds: s.config.CheckSeconds}, Notify: notifyFor(s),
	}, err
}

// submit leaves uncommitted work out, because forge would commit it along with the agent's.
func (a *app) submit(ctx context.Context, s *env, order api.Order) ([]api.Job, error) {
	snapshot, err := a.snapshot(ctx, s, workspace.Options{Clean: true, NoHistory: order.NoHistory})
	if err != nil {
		return nil, err
	}
	defer func() { _ = snapshot.Close() }()
	for _, notice := range snapshot.Notices {
		a.console.Notice(notice)
	}
	order.StartRequest = startOf(s, snapshot, order.StartRequest)
	s.offer(snapshot)
	return control.Call(ctx, s.link, api.Auto, order)
}
