package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

var errQuit = errors.New("you quit")

func (r *Run) walk(ctx context.Context) (results []Result, err error) {
	items, err := control.Call(ctx, r.Link, api.List, wire.None{})
	items = slices.DeleteFunc(items, func(item api.Item) bool { return !waiting(item) || (r.Kind != "" && item.Kind != r.Kind) })
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0:
		r.Console.Notice("there is nothing to promote")
		return nil, nil
	case !r.Yes && !r.DryRun && !r.Console.Interactive():
		return nil, problem.New("there is no terminal to ask at", "Add --yes to promote the approved items, or name one by its number.")
	}
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	failures := 0
	// Oldest first, so that an issue has its number on GitHub before the PR that mentions it.
	for _, item := range slices.Backward(items) {
		result, err := r.promoteOne(ctx, item.ID)
		results = append(results, result)
		if errors.Is(err, errQuit) || ctx.Err() != nil {
			break
		}
		if err != nil {
			failure := problem.From(err)
			r.Console.Notice(strings.TrimSpace(fmt.Sprintf("#%d %s: %s\n%s", item.ID, result.Status, failure.Cause, failure.Remedy)))
		}
		if result.Status == Failed {
			failures++
		}
	}
	if failures > 0 && ctx.Err() == nil {
		return results, errors.New(ui.Count(failures, "item") + " could not be promoted")
	}
	return results, ctx.Err()
}

// waiting reports whether an item has something left to go to GitHub. A PR that was merged in the forge still has.
func waiting(item api.Item) bool {
	promotion := item.Review.Promotion
	if item.Review.Origin != nil {
		return false
	}
	if item.State == model.Closed {
		return promotion != nil && promotion.Published && !promotion.Concluded
	}
	return promotion == nil || !promotion.Concluded || promotion.Content != item.Content()
}
