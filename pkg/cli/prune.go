package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/sandbox/agent"
)

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "prune", Short: "Remove old sessions, their branches, and outdated images (a dry run without --apply)", Args: cobra.NoArgs}
	var pruning api.PruneRequest
	days := cmd.Flags().Uint16("days", 7, "keep what is newer than this many `days`")
	cmd.Flags().BoolVar(&pruning.Apply, "apply", false, "remove what is listed")
	cmd.Flags().BoolVar(&pruning.Unpromoted, "unpromoted", false, "also remove work that has not been promoted")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pruning.Before = time.Now().AddDate(0, 0, -int(*days))
		return a.prune(cmd.Context(), pruning, *asJSON)
	}
	return cmd
}

func (a *app) prune(ctx context.Context, pruning api.PruneRequest, asJSON bool) error {
	s, err := a.load(ctx, needs{engine: true})
	var leftovers []api.Leftover
	if err == nil && s.hasState() {
		for _, name := range agent.Names(s.link.Paths.Config) {
			program, err := agent.Find(s.link.Paths.Config, name)
			if err != nil {
				return err
			}
			pruning.Agents = append(pruning.Agents, program.AgentInstall)
		}
		leftovers, err = callPrune(ctx, s, pruning)
	}
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(a.console, leftovers)
	case len(leftovers) == 0:
		a.console.Notice("there is nothing to prune")
		return nil
	}
	rows := [][]string{{"KIND", "NAME", "ACTION", "UNPROMOTED"}}
	for _, leftover := range leftovers {
		action := "would remove"
		if leftover.Kept != "" {
			action = "keep: " + leftover.Kept
		} else if pruning.Apply {
			action = "removed"
		}
		rows = append(rows, []string{leftover.Kind, leftover.Name, action, strings.Join(leftover.Work, "; ")})
	}
	if err = printTable(a.console, rows); !pruning.Apply {
		a.console.Notice("dry run: --apply removes these, and --unpromoted lets unpromoted work go too")
	}
	return err
}
