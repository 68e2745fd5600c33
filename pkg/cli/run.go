package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/internal/control"
	"forge/pkg/internal/session"
	"forge/pkg/internal/wire"
	"forge/pkg/internal/workspace"
)

type runOptions struct {
	*launchFlags
	workspace.Options
	name string
}

func (a *app) runCommand(use string) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: "Start a session in this repository (the default command)", DisableFlagsInUseLine: true, Args: onlyAfterDash,
		Example: "  forge\n  forge -p \"fix the failing test\"\n  forge --agent shell -- make test",
	}
	options := runOptions{launchFlags: addLaunchFlags(cmd)}
	cmd.Flags().StringVar(&options.name, "name", "", "the session's name")
	cmd.Flags().BoolVar(&options.Clean, "clean", false, "leave uncommitted work out")
	cmd.Flags().BoolVar(&options.NoHistory, "no-history", false, "send the files of this commit, and no earlier one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("name") {
			if err := session.CheckName(options.name); err != nil {
				return &exitError{code: exitUsage, err: err}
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
	s, err := a.locate(ctx, needs{repository: true, engine: true}, options.entries()...)
	if err != nil {
		return err
	}
	launch, err := a.launch(options.launchFlags, s, args)
	if err != nil {
		return err
	}
	if err := a.openEgress(ctx, s, &options.egress, s.config.Egress, &launch); err != nil {
		return err
	}
	if launch.Toolchain, err = a.chooseToolchain(ctx, s, true); err != nil {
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
	launch.Author, launch.Extras = snapshot.Author, snapshot.Extras
	start := control.Start{
		Launch: launch, Name: options.name, Path: s.repo.Root, Folder: s.repo.Name,
		Branch: snapshot.Branch, Head: snapshot.Head, Commit: snapshot.Commit, NoHistory: options.NoHistory,
	}
	v := a.newView(s, launch)
	v.supply = func(ctx context.Context, need control.Need, w io.Writer) error {
		return supply(ctx, s.repo, snapshot, need, w)
	}
	return v.follow(ctx, func(ctx context.Context, link control.Link, exchange wire.Exchange) (control.Outcome, error) {
		return control.Converse(ctx, link, control.Run, start, exchange)
	})
}

func (a *app) snapshot(ctx context.Context, s *setting, options workspace.Options) (*workspace.Snapshot, error) {
	a.console.Progress("reading the repository")
	options.Exclude = []string{s.link.Paths.State, s.link.Paths.Config}
	defer a.console.Done()
	return s.repo.Snapshot(ctx, options)
}

// supply answers the supervisor's question about the user's repository.
func supply(ctx context.Context, repo *workspace.Repository, snapshot *workspace.Snapshot, need control.Need, w io.Writer) error {
	switch {
	case need.Extras:
		return snapshot.WriteExtras(ctx, w)
	case need.Ancestor == "":
		return snapshot.WritePack(ctx, need.Haves, w)
	case snapshot.Commit == snapshot.Head && repo.Descends(ctx, snapshot.Head, need.Ancestor):
		_, err := io.WriteString(w, "yes")
		return err
	}
	return nil
}
