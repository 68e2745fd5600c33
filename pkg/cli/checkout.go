package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"forge/pkg/internal/control"
	"forge/pkg/internal/inspect"
	"forge/pkg/internal/outtext"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/proposal"
	"forge/pkg/internal/workspace"
)

// delivery is the work that a checkout brings.
type delivery struct {
	// branches has the main one first.
	branches []branch
	standIns map[string]string
	warnings []inspect.Warning
}

type branch struct {
	name, commit string
}

func (a *app) checkoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "checkout [N | SESSION]", Short: "Bring a PR, or all of a session's work, into a new local branch", Args: cobra.MaximumNArgs(1)}
	name := cmd.Flags().StringP("branch", "b", "", "the new branch's `name`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.checkout(cmd.Context(), args, *name) }
	return cmd
}

func (a *app) checkout(ctx context.Context, args []string, name string) error {
	s, err := a.locate(ctx, needs{repository: true, engine: true})
	if err != nil {
		return err
	}
	scratch, err := s.repo.Scratch(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	var work delivery
	if number, _ := parseNumber(args); number != 0 {
		work, err = a.deliverPull(ctx, s, scratch, number)
	} else {
		work, err = a.deliverSession(ctx, s, scratch, first(args))
	}
	if err != nil {
		return err
	}
	sheet := &proposal.Sheet{}
	sheet.Warnings(work.warnings)
	a.console.Say(sheet.String())
	main, err := adopt(ctx, scratch, work, branch{cmp.Or(name, work.branches[0].name), work.branches[0].commit}, name != "")
	if err != nil {
		return err
	}
	for _, other := range work.branches[1:] {
		made, err := adopt(ctx, scratch, work, branch{main + "-" + other.name, other.commit}, false)
		if err != nil {
			return err
		}
		a.console.Notice("more of the session's work is on " + made)
	}
	a.console.Notice("the work is on a new branch. Nothing else has changed, and `git switch " + main + "` goes there")
	return a.console.Print(main + "\n")
}

func adopt(ctx context.Context, scratch *workspace.Scratch, work delivery, wanted branch, exact bool) (string, error) {
	commit, err := scratch.Replay(ctx, wanted.commit, work.standIns)
	if err != nil {
		return "", err
	}
	return scratch.Adopt(ctx, commit, wanted.name, exact)
}

func (a *app) deliverPull(ctx context.Context, s *setting, scratch *workspace.Scratch, id int64) (delivery, error) {
	work, err := a.examine(ctx, s, scratch, id)
	if err != nil {
		return delivery{}, err
	}
	if !work.IsPull() {
		return delivery{}, problem.New(fmt.Sprintf("#%d is an issue, and has no commits", id), fmt.Sprintf("Read it with `forge review %d`.", id))
	}
	if work.Standing.State != control.Approved {
		a.console.Notice(fmt.Sprintf("#%d: %s", work.ID, proposal.Standing(work.Item)))
	}
	name := fmt.Sprintf("forge/%d-%s", work.ID, outtext.Slug(work.Title))
	return delivery{branches: []branch{{name, work.HeadID}}, standIns: work.StandIns, warnings: work.Warnings}, nil
}
