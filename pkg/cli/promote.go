package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/promote"
)

func (a *app) promoteCommands() []*cobra.Command {
	return []*cobra.Command{
		a.promoteCommand("promote", "Carry reviewed PRs and issues to GitHub, with your own gh login", ""),
		a.promoteCommand("promote-pr", "Promote PRs only", model.PullRequest),
		a.promoteCommand("promote-issue", "Promote issues only", model.Issue),
	}
}

func (a *app) promoteCommand(name, short string, kind model.ItemKind) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [N]", Short: short, Args: cobra.MaximumNArgs(1)}
	cmd.Long = short + ".\nN is a number in `forge list`. Without one, it asks about each item. One that has changes requested, or a voided approval, does not go."
	cmd.Example = "  forge " + name + " 1 --dry-run\n  forge " + name + " 1\n  forge " + name + " --yes"
	options, flags := promote.Options{Kind: kind}, cmd.Flags()
	flags.BoolVarP(&options.Yes, "yes", "y", false, "do not ask; with no number, take the approved items only")
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the plan, and write nothing")
	flags.BoolVar(&options.Draft, "draft", false, "open a PR as a draft")
	flags.StringVar(&options.GitHub.Remote, "remote", "", "the git `remote` whose repository gets it")
	flags.StringVar(&options.Branch, "branch", "", "the new `branch` on GitHub (default forge/N-title)")
	flags.StringVar(&options.Base, "base", "", "the `branch` that a PR goes into (default: the one its session began on)")
	flags.BoolVar(&options.AllowSecrets, "allow-secrets", false, "publish what looks like a secret")
	flags.BoolVar(&options.AllowWorkflows, "allow-workflows", false, "push changes to CI workflows")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.ID, err = parseNumber(args); err != nil {
			return err
		}
		if options.ID == 0 && (options.Branch != "" || options.AllowSecrets || options.AllowWorkflows) {
			return usageError("--branch, --allow-secrets and --allow-workflows are for one item", "Name it by its number.")
		}
		return a.promote(cmd.Context(), options, *asJSON)
	}
	return cmd
}

func (a *app) promote(ctx context.Context, options promote.Options, asJSON bool) error {
	s, err := a.load(ctx, needs{repository: true, engine: true})
	if err == nil {
		err = s.link.Paths.Create()
	}
	if err != nil {
		return err
	}
	options.GitHub.Repo, options.GitHub.Owner = s.config.GitHubRepo, s.config.GitHubOwner
	run := promote.Run{Options: options, Console: a.console, Link: s.link, Repo: s.repo}
	if !asJSON {
		_, err = run.Do(ctx)
		return err
	}
	run.Console = &ui.Console{In: a.console.In, Out: a.console.Err, Err: a.console.Err}
	run.Link.Reporter = run.Console
	results, err := run.Do(ctx)
	run.Console.Done()
	return errors.Join(err, printJSON(a.console, results))
}

// gitHubDestination is where a promotion with no flags would go. It needs a repository.
func (s *env) gitHubDestination(ctx context.Context) (github.Destination, error) {
	return github.Resolve(ctx, s.repo.Git, github.Settings{Repo: s.config.GitHubRepo, Owner: s.config.GitHubOwner})
}
