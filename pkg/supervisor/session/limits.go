package session

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/gateway"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

const (
	// fastestWrite decides how long a workspace can go unmeasured before it could be over its limit.
	fastestWrite   = 500 * units.MiB
	minMeasureWait = 3 * time.Second
	maxMeasureWait = 5 * time.Minute
)

// note enters something that forge or the user did to the session.
func (s *live) note(actor, kind, verdict, target, reason string) {
	s.Audit.Add(model.Event{Session: s.name, Actor: actor, Kind: kind, Verdict: verdict, Target: target, Reason: reason})
}

func (s *live) noteStart(p plan) {
	reason := "started in " + p.image
	if p.Model != "" {
		reason += ", with the model " + p.Model
	}
	if p.Plan {
		reason += ", to plan only"
	}
	actor := model.ByUser
	if p.Turn.ID != "" {
		actor = model.ByForge
	}
	s.note(actor, model.EventSession, model.Allow, p.Agent, reason)
	if p.Anthropic == nil && p.server.Runs != "" {
		go s.checkWindow(p.server)
	}
	if p.Anthropic != nil {
		s.note(model.ByUser, model.EventGrant, model.Allow, p.Anthropic.URL, "--claude")
	}
}

func (s *live) noteEnd(state model.State, code *int) {
	session, actor, reason := s.snapshot(), model.ByForge, string(state)
	if session.State != model.Running {
		return // This is another try at saving.
	}
	if s.gateway != nil {
		s.gateway.FinishRecord()
	}
	if code != nil {
		reason += fmt.Sprintf(" with %d", *code)
	} else if state == model.Stopped && session.Limit == "" {
		actor = model.ByUser
	}
	s.note(actor, model.EventSession, model.Allow, session.Agent, reason)
	_ = s.Audit.Flush()
}

// noteBreak enters a tunnel that was dropped for what the sandbox sent on it.
func (s *live) noteBreak() {
	s.mu.Lock()
	link := s.link
	s.mu.Unlock()
	if link != nil && link.Violation() != nil {
		s.note(model.ByAgent, model.EventTunnel, model.Deny, "tunnel", link.Violation().Error())
	}
}

// newMeter counts on from the record, so that a restart of the supervisor gives nothing back. ready fails until that has been read.
func (s *live) newMeter(session model.Session) (meter *gateway.Meter, ready func() error) {
	meter = gateway.NewMeter(session.Budget, budget.Amounts{}, s.reachLimit)
	var mu sync.Mutex
	restored := false
	return meter, func() error {
		mu.Lock()
		defer mu.Unlock()
		if restored {
			return s.Audit.Ready()
		}
		used, err := s.Audit.Used(s.name, session.RunAt)
		if err != nil {
			return fmt.Errorf("cannot tell what the session has used: %w", err)
		}
		meter.Restore(used)
		restored = true
		return nil
	}
}

// reachLimit stops the session, at the first limit only.
func (s *live) reachLimit(exceeded *gateway.Exceeded) {
	first := false
	if s.working.Err() == nil {
		s.remember(func(session *model.Session) {
			first = session.Limit == ""
			session.Limit = cmp.Or(session.Limit, budget.Describe(exceeded.Kind, exceeded.Limit))
		})
	}
	if first {
		s.note(model.ByForge, model.EventLimit, model.Deny, string(exceeded.Kind), exceeded.Error())
		s.stop()
	}
}

// keepTime goes by the wall clock, which a timer does not while a laptop sleeps.
func (s *live) keepTime() {
	session := s.snapshot()
	limit := session.Budget[budget.Time]
	if limit == 0 {
		return
	}
	for deadline := session.RunAt.Round(0).Add(time.Duration(limit) * time.Second); time.Now().Before(deadline); {
		if !pause(s.working, min(time.Until(deadline), 10*time.Second)) {
			return
		}
	}
	s.reachLimit(&gateway.Exceeded{Kind: budget.Time, Limit: limit})
}

func (s *live) keepSize() {
	session := s.snapshot()
	limit := session.Budget[budget.Workspace]
	for size := int64(0); limit > 0; {
		if !pause(s.working, min(max(time.Duration((limit-size)/fastestWrite)*time.Second, minMeasureWait), maxMeasureWait)) {
			return
		}
		measured, err := s.measure(s.measuringImage(session))
		switch {
		case err != nil && s.working.Err() == nil:
			s.Log.Warn("cannot measure the workspace", "session", s.name, "error", bounded(err))
		case measured > limit:
			s.reachLimit(&gateway.Exceeded{Kind: budget.Workspace, Limit: limit})
		default:
			size = measured
		}
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
