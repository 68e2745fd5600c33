package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
)

func (a *app) reviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "review N", Short: "Show a PR or an issue, or give a verdict on it as it was last shown", Args: cobra.ExactArgs(1),
		Long: "Show a PR or an issue, or give a verdict on it as it was last shown.\n" +
			"N is its number in `forge list`. Look at it before you approve it; any later change voids the approval.",
		Example: "  forge review 1\n  forge review 1 --approve\n  forge review 1 -r -m \"keep the old flag working\"",
	}
	decisions := map[model.Decision]*bool{
		model.Approve:        cmd.Flags().BoolP(string(model.Approve), "a", false, "approve what was last shown"),
		model.RequestChanges: cmd.Flags().BoolP(string(model.RequestChanges), "r", false, "hold it back until it is approved"),
		model.Comment:        cmd.Flags().BoolP(string(model.Comment), "c", false, "comment, with no verdict"),
	}
	cmd.MarkFlagsMutuallyExclusive(string(model.Approve), string(model.RequestChanges), string(model.Comment))
	var judgement api.VerdictRequest
	cmd.Flags().StringVarP(&judgement.Message, "message", "m", "", "the `text` of the verdict or comment")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if judgement.ID, err = parseNumber(args); err != nil {
			return err
		}
		for decision, chosen := range decisions {
			if *chosen {
				judgement.Kind = decision
			}
		}
		switch blank := strings.TrimSpace(judgement.Message) == ""; {
		case judgement.Kind == "" && !blank:
			return usageError("-m needs to go with a decision", "Add --approve, --request-changes or --comment.")
		case judgement.Kind == model.Comment && blank:
			return usageError("a comment needs its text", "Give it with -m.")
		}
		return a.review(cmd.Context(), judgement)
	}
	return cmd
}

func (a *app) review(ctx context.Context, judgement api.VerdictRequest) error {
	s, err := a.load(ctx, needs{repository: true, engine: true})
	if err != nil {
		return err
	}
	if judgement.Kind == "" {
		if judgement, err = a.showAndAsk(ctx, s, judgement.ID); err != nil || judgement.Kind == "" {
			return err
		}
	}
	item, err := control.Call(ctx, s.link, api.Judge, judgement)
	switch {
	case err != nil:
		return err
	case judgement.Kind == model.Comment:
		a.console.Notice("commented on " + itemName(item))
	case item.Standing.State == api.Approved:
		a.console.Notice(fmt.Sprintf("approved %s. Next: forge promote %d, or forge checkout %[2]d", itemName(item), item.ID))
	default:
		a.console.Notice(itemName(item) + ": " + proposal.Standing(item))
	}
	return nil
}

// showAndAsk returns the verdict given at the prompt, whose Kind is empty if there was none.
func (a *app) showAndAsk(ctx context.Context, s *env, id int64) (judgement api.VerdictRequest, err error) {
	scratch, err := s.repo.Scratch(ctx)
	if err != nil {
		return judgement, err
	}
	defer func() { _ = scratch.Close() }()
	work, err := proposal.Examine(ctx, s.link, scratch, id)
	if err != nil {
		return judgement, err
	}
	style := a.console.Style()
	summary := work.Summary(ctx, style)
	if err := a.console.Page(func(w io.Writer) error {
		if _, err := fmt.Fprintln(w, summary); err != nil {
			return err
		}
		return work.WriteDiff(ctx, w, style)
	}); err != nil {
		return judgement, err
	}
	judgement = api.VerdictRequest{ID: work.ID, On: new(work.Content())}
	if _, err := control.Call(ctx, s.link, api.Show, api.ShowRequest{ID: work.ID, Content: work.Content()}); err != nil {
		return judgement, err
	}
	if !a.console.Interactive() {
		a.console.Notice(fmt.Sprintf("give a verdict on this with: forge review %d --approve, or --request-changes -m TEXT", work.ID))
		return judgement, nil
	}
	// The warnings have scrolled away by now.
	reminder := &proposal.Sheet{}
	reminder.Warnings(work.Warnings)
	a.console.Say(reminder.String() + "\n")
	return a.askVerdict(ctx, judgement)
}

func (a *app) askVerdict(ctx context.Context, judgement api.VerdictRequest) (api.VerdictRequest, error) {
	for {
		answer, err := a.console.Ask(ctx, fmt.Sprintf("#%d: [a]pprove, [r]equest changes, [c]omment, or Enter for none:", judgement.ID))
		switch strings.ToLower(answer) {
		case "", "q", "n":
			return judgement, err
		case "a", "approve":
			judgement.Kind = model.Approve
			return judgement, nil
		case "r", "request changes":
			judgement.Kind = model.RequestChanges
			judgement.Message, err = a.console.Ask(ctx, "What should change?")
			return judgement, err
		case "c", "comment":
			if judgement.Message, err = a.console.Ask(ctx, "Comment:"); judgement.Message != "" || err != nil {
				judgement.Kind = model.Comment
				return judgement, err
			}
		}
	}
}
