package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
)

func newCloseCommand(l *loader) *cobra.Command {
	var id int64
	return &cobra.Command{
		Use:   "close N",
		Short: "Close a PR or an issue in the forge",
		Long: "Close a PR or an issue in the forge.\nN is its number in `forge list`. " +
			"Its commits stay, a job that waits for its review ends, and nothing changes on GitHub.",
		Args:    cobra.ExactArgs(1),
		PreRunE: takeNumber(&id),
		RunE:    runE(l, needs{repository: true, engine: true}, &id, runClose),
	}
}

func runClose(ctx context.Context, e *env, id int64) error {
	item, err := control.Call(ctx, e.link, api.Close, id)
	if err != nil {
		return err
	}
	if item.State == model.Merged {
		return problem.New(itemName(item)+" was merged in the forge, so it cannot be closed", "`forge list` shows the open ones.")
	}
	e.console.Notice(fmt.Sprintf("%s is closed. To undo that: forge reopen %d", itemName(item), item.ID))
	if promotion := item.Review.Promotion; promotion != nil && promotion.URL != "" {
		e.console.Notice("nothing has changed at " + promotion.URL)
	}
	return nil
}

func newReopenCommand(l *loader) *cobra.Command {
	var id int64
	return &cobra.Command{
		Use:   "reopen N",
		Short: "Reopen a closed PR or issue in the forge",
		Long: "Reopen a closed PR or issue in the forge.\nN is its number in `forge list`. " +
			"A PR gets the commits that its branch has gained meanwhile, which voids an approval.",
		Args:    cobra.ExactArgs(1),
		PreRunE: takeNumber(&id),
		RunE:    runE(l, needs{repository: true, engine: true}, &id, runReopen),
	}
}

func runReopen(ctx context.Context, e *env, id int64) error {
	item, err := control.Call(ctx, e.link, api.Reopen, id)
	if err != nil {
		return err
	}
	e.console.Notice(fmt.Sprintf("%s is open. Next: forge review %d, or forge auto %[2]d", itemName(item), item.ID))
	return nil
}
