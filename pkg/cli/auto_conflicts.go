package cli

import (
	"context"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
)

// markConflicts notes the targets that conflict with the user's branch, which only this side can tell.
func markConflicts(ctx context.Context, e *env, targets []api.Target) {
	if !slices.ContainsFunc(targets, func(target api.Target) bool { return target.ID != 0 }) {
		return
	}
	// What fails here fails again, and is explained, when the jobs are queued.
	items, _ := control.Call(ctx, e.link, api.List, wire.None{})
	items = slices.DeleteFunc(items, func(item api.Item) bool {
		return !slices.ContainsFunc(targets, func(target api.Target) bool { return target.ID == item.ID })
	})
	drifts, stuck := measureDrift(ctx, e, items...), map[int64]proposal.Drift{}
	for i, target := range targets {
		if drift := drifts[target.ID]; drift.Stuck {
			stuck[target.ID] = drift
		} else if len(drift.Conflicts) > 0 {
			targets[i].ConflictsWith = drift.Tip
		}
	}
	noticeEach(e.console, proposal.NextSteps(stuck))
}
