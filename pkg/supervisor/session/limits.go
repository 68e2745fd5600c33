package session

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api/sleep"
	"forge/pkg/gateway"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/sandbox"
)

const (
	// fastestWrite decides how long a workspace can go unmeasured before it could be over its limit.
	fastestWrite   = 500 * units.MiB
	minMeasureWait = 3 * time.Second
	maxMeasureWait = 5 * time.Minute
)

// newMeter counts on from the audit log, so that a restart of the supervisor gives nothing back. ready fails until that has been read.
func (o *owner) newMeter(record model.Session) (meter *gateway.Meter, ready func() error) {
	meter = gateway.NewMeter(record.Budget, o.reachLimit)
	var mu sync.Mutex
	restored := false
	return meter, func() error {
		mu.Lock()
		defer mu.Unlock()
		if restored {
			return o.services.Audit.Ready()
		}
		used, err := o.services.Audit.Used(o.name, record.RunAt)
		if err != nil {
			return fmt.Errorf("cannot tell what the session has used: %w", err)
		}
		meter.Restore(used)
		restored = true
		return nil
	}
}

// reachLimit stops the session, unless it is ending already.
func (o *owner) reachLimit(exceeded *gateway.Exceeded) {
	o.remember(func(record *model.Session) {
		if o.working.Err() == nil {
			record.Limit = budget.Describe(exceeded.Kind, exceeded.Limit)
			o.note(model.ByForge, model.EventLimit, model.Deny, string(exceeded.Kind), exceeded.Error())
			o.stop()
		}
	})
}

// watchTime goes by the wall clock, which a timer does not while a laptop sleeps.
func watchTime(ctx context.Context, record model.Session, exceeded func(*gateway.Exceeded)) {
	limit := record.Budget[budget.Time]
	if limit == 0 {
		return
	}
	for deadline := record.RunAt.Round(0).Add(time.Duration(limit) * time.Second); time.Now().Before(deadline); {
		if !sleep.For(ctx, min(time.Until(deadline), 10*time.Second)) {
			return
		}
	}
	exceeded(&gateway.Exceeded{Kind: budget.Time, Limit: limit})
}

// watchSize measures a box's volume with image until ctx ends, more often as it nears its limit.
func (s *Services) watchSize(ctx context.Context, box *sandbox.Box, limits budget.Amounts, image string, exceeded func(*gateway.Exceeded)) {
	limit := limits[budget.Workspace]
	for size := int64(0); limit > 0; {
		untilFull := time.Duration((limit-size)/fastestWrite) * time.Second
		if !sleep.For(ctx, min(max(untilFull, minMeasureWait), maxMeasureWait)) {
			return
		}
		measured, err := box.Size(ctx, image)
		switch {
		case err != nil && ctx.Err() == nil:
			s.Log.Warn("cannot measure the workspace", "box", box.Name, "error", bounded(err))
		case measured > limit:
			exceeded(&gateway.Exceeded{Kind: budget.Workspace, Limit: limit})
		default:
			size = measured
		}
	}
}
