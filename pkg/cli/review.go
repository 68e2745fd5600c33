package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
)

type reviewOptions struct{ api.VerdictRequest }

func newReviewCommand(l *loader) *cobra.Command {
	var o reviewOptions
	cmd := &cobra.Command{
		Use:   "review N",
		Short: "Show a PR or an issue, or give a verdict on it as it was last shown",
		Long: "Show a PR or an issue, or give a verdict on it as it was last shown.\n" +
			"N is its number in `forge list`. Look at it before you approve it; any later change voids the approval.",
		Example: "  forge review 1\n  forge review 1 --approve\n  forge review 1 -r -m \"keep the old flag working\"",
		Args:    cobra.ExactArgs(1),
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true}, &o, runReview),
	}
	cmd.Flags().BoolP(string(model.Approve), "a", false, "approve what was last shown")
	cmd.Flags().BoolP(string(model.RequestChanges), "r", false, "hold it back until it is approved")
	cmd.Flags().BoolP(string(model.Comment), "c", false, "comment, with no verdict")
	cmd.MarkFlagsMutuallyExclusive(string(model.Approve), string(model.RequestChanges), string(model.Comment))
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "the `text` of the verdict or comment")
	return cmd
}

func (o *reviewOptions) parse(cmd *cobra.Command, args []string) (err error) {
	for _, decision := range []model.Decision{model.Approve, model.RequestChanges, model.Comment} {
		if chosen, _ := cmd.Flags().GetBool(string(decision)); chosen {
			o.Kind = decision
		}
	}
	o.ID, err = parseNumber(args)
	switch blank := strings.TrimSpace(o.Message) == ""; {
	case err != nil:
	case o.Kind == "" && !blank:
		return usageError("-m needs to go with a decision", "Add --approve, --request-changes or --comment.")
	case o.Kind == model.Comment && blank:
		return usageError("a comment needs its text", "Give it with -m.")
	}
	return err
}

func runReview(ctx context.Context, e *env, o reviewOptions) (err error) {
	verdict := o.VerdictRequest
	if verdict.Kind == "" {
		if verdict, err = showAndAsk(ctx, e, verdict.ID); err != nil || verdict.Kind == "" {
			return err
		}
	}
	item, err := control.Call(ctx, e.link, api.Judge, verdict)
	switch {
	case err != nil:
		return err
	case verdict.Kind == model.Comment:
		e.console.Notice("commented on " + itemName(item))
	case item.Standing.State == api.Approved:
		e.console.Notice(fmt.Sprintf("approved %s. Next: forge promote %d, or forge checkout %[2]d", itemName(item), item.ID))
	default:
		e.console.Notice(itemName(item) + ": " + proposal.Standing(item))
	}
	return nil
}

// showAndAsk returns the verdict given at the prompt, whose Kind is empty if there was none.
func showAndAsk(ctx context.Context, e *env, id int64) (verdict api.VerdictRequest, err error) {
	scratch, err := e.repo.Scratch(ctx)
	if err != nil {
		return verdict, err
	}
	defer func() { _ = scratch.Close() }()
	work, err := proposal.Examine(ctx, e.link, scratch, id)
	if err != nil {
		return verdict, err
	}
	drift := proposal.MeasureDrift(ctx, e.link, scratch, work.Item)[work.ID]
	write := func(w io.Writer) error { return work.WriteReview(ctx, w, e.console.Style(), drift) }
	if err := paginate(e.console, write); err != nil {
		return verdict, err
	}
	verdict = api.VerdictRequest{ID: work.ID, On: new(work.Content())}
	if _, err := control.Call(ctx, e.link, api.Show, api.ShowRequest{ID: work.ID, Content: *verdict.On}); err != nil {
		return verdict, err
	}
	// The warnings have scrolled away by now.
	if !e.console.Interactive() {
		if len(work.Warnings) > 0 {
			e.console.Notice("mind the warnings above (" + proposal.CountWarnings(work.Warnings) + ")")
		}
		e.console.Notice(fmt.Sprintf("give a verdict on this with: forge review %d --approve, "+
			"or --request-changes -m TEXT", work.ID))
		return verdict, nil
	}
	e.console.Say(proposal.DescribeWarnings(work.Warnings) + "\n")
	return askVerdict(ctx, e.console, verdict)
}

func askVerdict(ctx context.Context, console *ui.Console, verdict api.VerdictRequest) (api.VerdictRequest, error) {
	for {
		answer, err := console.Ask(ctx, fmt.Sprintf("#%d: [a]pprove, [r]equest changes, [c]omment, or Enter for none:", verdict.ID))
		switch strings.ToLower(answer) {
		case "", "q", "n":
			return verdict, err
		case "a", "approve":
			verdict.Kind = model.Approve
			return verdict, nil
		case "r", "request changes":
			verdict.Kind = model.RequestChanges
			verdict.Message, err = console.Ask(ctx, "What should change?")
			return verdict, err
		case "c", "comment":
			verdict.Message, err = console.Ask(ctx, "Comment:")
			if verdict.Message != "" || err != nil {
				verdict.Kind = model.Comment
				return verdict, err
			}
		}
	}
}
