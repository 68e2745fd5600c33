package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/supervisor/session"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

type runOptions struct {
	*launchFlags
	workspace.Options
	name string
}

func (a *app) runCommand(use string) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: "Start a session in this repository (the default command)", DisableFlagsInUseLine: true, Args: onlyAfterDash,
		Long: "Start a session in this repository (the default command).\n" +
			"The agent gets a copy with your uncommitted work, on a branch of its own. ARGS go to the agent; for --agent shell they are the command.",
		Example: "  forge\n  forge -p \"fix the failing test\"\n  forge --agent shell -- make test",
	}
	options := runOptions{launchFlags: addLaunchFlags(cmd)}
	cmd.Flags().StringVar(&options.name, "name", "", "the session's `name`")
	cmd.Flags().BoolVar(&options.Clean, "clean", false, "leave uncommitted work out")
	cmd.Flags().BoolVar(&options.NoHistory, "no-history", false, "send the files of this commit, and no earlier one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("name") {
			if err := session.CheckName(options.name); err != nil {
				return misuse(err)
			}
		}
		return notStarted(a.run(cmd.Context(), options, args))
	}
	return cmd
}

// onlyAfterDash keeps a mistyped command from starting an agent.
func onlyAfterDash(cmd *cobra.Command, args []string) error {
	before, _ := splitAtDash(cmd, args)
	if len(before) == 0 {
		return nil
	}
	if similar := cmd.SuggestionsFor(before[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", before[0], strings.Join(similar, " or "))
	}
	return fmt.Errorf("unknown command %q; a task follows -p, and the agent's arguments follow --", before[0])
}

// notStarted gives forge's own failures their code, so that a script can tell them from the agent's.
func notStarted(err error) error {
	if _, hasCode := errors.AsType[*exitError](err); hasCode || err == nil {
		return err
	}
	return &exitError{code: exitNotStarted, err: err}
}

func (a *app) run(ctx context.Context, options runOptions, args []string) error {
	if err := options.check(); err != nil {
		return err
	}
	s, err := a.load(ctx, needs{repository: true, engine: true}, options.entries()...)
	if err != nil {
		return err
	}
	launch, err := a.launch(options.launchFlags, s, args)
	if err != nil {
		return err
	}
	if err := a.configureSandbox(ctx, s, &options.egress, &launch); err != nil {
		return err
	}
	snapshot, err := a.snapshot(ctx, s, options.Options)
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Close() }()
	for _, notice := range snapshot.Notices {
		a.console.Notice(notice)
	}
	start := startOf(s, snapshot, api.StartRequest{Launch: launch, Name: options.name, NoHistory: options.NoHistory, Spare: s.config.Spare})
	v := a.newView(s, start.Launch)
	s.offer(snapshot)
	return v.follow(ctx, func(ctx context.Context, link control.Link, exchange wire.Exchange) (api.Outcome, error) {
		return control.Converse(ctx, link, api.Run, start, exchange)
	})
}

func (a *app) snapshot(ctx context.Context, s *env, options workspace.Options) (*workspace.Snapshot, error) {
	a.console.Progress("reading the repository")
	options.Exclude = []string{s.link.Paths.State, s.link.Paths.Config}
	defer a.console.Done()
	return s.repo.Snapshot(ctx, options)
}

// startOf fills in what the repository says.
func startOf(s *env, snapshot *workspace.Snapshot, start api.StartRequest) api.StartRequest {
	start.Author, start.Extras, start.Path, start.Folder = snapshot.Author, snapshot.Extras, s.repo.Root, s.repo.Name
	start.Branch, start.Head, start.Commit = snapshot.Branch, snapshot.Head, snapshot.Commit
	return start
}
