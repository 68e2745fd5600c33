package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/promote"
)

type promoteOptions struct {
	promote.Options
	json bool
}

// newPromoteCommand makes a command for one kind of item, or with no kind for both.
func newPromoteCommand(l *loader, name, short string, kind model.ItemKind) *cobra.Command {
	o := &promoteOptions{Options: promote.Options{Kind: kind}}
	cmd := &cobra.Command{
		Use:   name + " [N]",
		Short: short,
		Long: short + ".\nN is a number in `forge list`. Without one, it asks about each item. " +
			"One that has changes requested, or a voided approval, does not go.",
		Example: "  forge " + name + " 1 --dry-run\n  forge " + name + " 1\n  forge " + name + " --yes",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true}, o, runPromote),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.Yes, "yes", "y", false, "do not ask; with no number, take the approved items only")
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the plan, and write nothing")
	flags.BoolVar(&o.Draft, "draft", false, "open a PR as a draft")
	flags.StringVar(&o.GitHub.Remote, "remote", "", "the git `remote` whose repository gets it")
	flags.StringVar(&o.Branch, "branch", "", "the new `branch` on GitHub (default forge/N-title); for a PR that forge did not make, agrees to push to its branch")
	flags.StringVar(&o.Base, "base", "", "the `branch` that a PR goes into (default: the one its session began on)")
	flags.BoolVar(&o.AllowSecrets, "allow-secrets", false, "publish what looks like a secret")
	flags.BoolVar(&o.AllowWorkflows, "allow-workflows", false, "push changes to CI workflows")
	flags.BoolVar(&o.AllowNew, "allow-new", false, "open a new PR if the one on GitHub was closed, merged or force-pushed")
	flags.BoolVar(&o.AllowDrop, "allow-drop", false, "update GitHub although that changes or drops commits or text that the agent did not write")
	addJSONFlag(cmd, &o.json)
	return cmd
}

func (o *promoteOptions) parse(_ *cobra.Command, args []string) (err error) {
	o.ID, err = parseNumber(args)
	if len(args) == 0 && (o.Branch != "" || o.AllowSecrets || o.AllowWorkflows || o.AllowDrop) {
		return usageError("--branch, --allow-drop, --allow-secrets and --allow-workflows are for one item", "Name it by its number.")
	}
	return err
}

func runPromote(ctx context.Context, e *env, o promoteOptions) error {
	if err := e.link.Paths.Create(); err != nil {
		return err
	}
	o.GitHub.Repo, o.GitHub.Owner = e.config.GitHubRepo, e.config.GitHubOwner
	run := promote.Run{Options: o.Options, Console: e.console, Link: e.link, Repo: e.repo}
	if !o.json {
		_, err := run.Do(ctx)
		return err
	}
	run.Console = &ui.Console{In: e.console.In, Out: e.console.Err, Err: e.console.Err}
	run.Link.Reporter = run.Console
	results, err := run.Do(ctx)
	run.Console.Done()
	return errors.Join(err, printJSON(e.console, results))
}
