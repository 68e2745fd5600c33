package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
	stash        bool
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
	a.dropLostStandIns(ctx, scratch, work.standIns)
	sheet := &proposal.Sheet{}
	sheet.Warnings(work.warnings)
	a.console.Say(sheet.String())
	main, err := adopt(ctx, scratch, work, branch{name: cmp.Or(name, work.branches[0].name), commit: work.branches[0].commit}, name != "")
	if err != nil {
		return err
	}
	for _, other := range work.branches[1:] {
		made, err := adopt(ctx, scratch, work, branch{name: main + "-" + other.name, commit: other.commit}, false)
		if err != nil {
			return err
		}
		if other.stash {
			a.console.Notice("a stash of the session's is on " + made + ", and `git stash apply " + made + "` brings it back")
		} else {
			a.console.Notice("more of the session's work is on " + made)
		}
		a.warnOfOverwrites(ctx, s.repo, made)
	}
	a.console.Notice("the work is on a new branch. Nothing else has changed, and `git switch " + main + "` goes there")
	a.warnOfOverwrites(ctx, s.repo, main)
	return a.console.Print(main + "\n")
}

// dropLostStandIns leaves work on its stand-in when the real commit is gone. That is better than no work.
func (a *app) dropLostStandIns(ctx context.Context, scratch *workspace.Scratch, standIns map[string]string) {
	for standIn, original := range standIns {
		if original != "" && scratch.Has(ctx, standIn) && !scratch.Has(ctx, original) {
			delete(standIns, standIn)
			a.console.Notice(fmt.Sprintf("this repository no longer has your commit %.10s, so the work stands on a copy of its files, %.10s, "+
				"and shares no history with your branches. `git cherry-pick` moves it over", original, standIn))
		}
	}
}

func (a *app) warnOfOverwrites(ctx context.Context, repo *workspace.Repository, branch string) {
	const maxNamed = 20
	paths, err := repo.Endangered(ctx, branch)
	if err != nil {
		a.console.Notice("cannot tell whether " + branch + " would overwrite an ignored file of yours: " + err.Error())
	}
	if len(paths) == 0 {
		return
	}
	// Those nearest the top come first, so that a large folder cannot hide an .env.
	slices.SortStableFunc(paths, func(x, y string) int { return strings.Count(x, "/") - strings.Count(y, "/") })
	named := strings.Trim(fmt.Sprintf("%q", paths[:min(len(paths), maxNamed)]), "[]")
	if len(paths) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(paths)-maxNamed)
	}
	a.console.Notice("warning: " + branch + " adds what you have here, untracked or ignored: " + named +
		"\nMove yours away first: git overwrites an ignored file without asking.")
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
	return delivery{branches: []branch{{name: name, commit: work.HeadID}}, standIns: work.StandIns, warnings: work.Warnings}, nil
}
