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
	"forge/pkg/supervisor/awake"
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

// runStart marks the start of a run that has a time limit, so that a later supervisor neither gives time back nor counts sleep.
func runStart(session string) model.Setting[awake.Mark] {
	return model.Setting[awake.Mark]("start of " + session)
}

// watchTime stops the session at its time limit. The machine's sleep does not count, as the agent then has no model.
func (o *owner) watchTime(record model.Session) {
	limit, state := record.Budget[budget.Time], o.services.Store
	if limit == 0 {
		return
	}
	// If the mark is lost, a later supervisor goes by the calendar.
	stored, _ := runStart(o.name).Get(state)
	now := awake.Now()
	start := startOf(record.RunAt, stored, now)
	_ = runStart(o.name).Set(state, start)
	if sleep.For(o.working, time.Duration(limit)*time.Second-now.Sub(start)) {
		o.reachLimit(&gateway.Exceeded{Kind: budget.Time, Limit: limit})
	}
	if o.open.Err() == nil {
		_ = runStart(o.name).Delete(state)
	}
}

// startOf returns stored if that is this run's mark, and otherwise one that takes the machine to have been awake since runAt.
func startOf(runAt time.Time, stored, now awake.Mark) awake.Mark {
	if stored.At.Equal(runAt) {
		return stored
	}
	return awake.Mark{At: runAt.Round(0), Uptime: now.Uptime - max(0, now.At.Sub(runAt)), Boot: now.Boot}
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
