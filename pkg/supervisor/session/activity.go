package session

import (
	"context"

	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/activity"
	"forge/pkg/supervisor/notify"
)

// Activity returns what a session's agent is doing. It reports false if the session has no owner.
func (m *Manager) Activity(name string) (model.Activity, bool) {
	o := m.lookup(name)
	if o == nil || o.working.Err() != nil {
		return model.Activity{}, o != nil
	}
	return o.activity.Activity(), true
}

// newTracker follows a run from an owner's first step. What cannot be read back is unknown until the next request.
func (s *Services) newTracker(first step) *activity.Tracker {
	if first.phase != running {
		return activity.Start(first.record)
	}
	memory, _ := s.Keys.ReadActivity(first.record.Name)
	return activity.Resume(first.record, memory)
}

func (o *owner) followActivity() {
	o.activity.Run(o.working, activity.Listener{
		Remember: o.rememberActivity,
		Changed:  o.notify,
		Alert:    func(why model.ActivityState) { o.spawn(func() { o.alert(why) }) },
	})
}

// rememberActivity writes on the owner's goroutine, so that nothing is left once that has forgotten the keys.
func (o *owner) rememberActivity(memory activity.Memory) {
	_ = o.do(func() error {
		if err := o.working.Err(); err != nil {
			return err
		}
		return o.services.Keys.WriteActivity(o.name, memory) // Only a later supervisor would miss it.
	})
}

func (o *owner) alert(why model.ActivityState) {
	keys, err := o.services.Keys.Read(o.name)
	if err == nil && keys.Notify != nil && !keys.Notify.Off {
		err = notify.Agent(o.working, *keys.Notify, o.record().Path, o.name, why)
	}
	if err != nil && o.working.Err() == nil {
		o.note(model.ByForge, model.EventFailure, model.Allow, "notification", "the notification failed: "+err.Error())
	}
}

// viewOf joins a caller to the agent. They count as attached until leave is called.
func (o *owner) viewOf(caller Caller) (exchange wire.Exchange, leave func()) {
	exchange = caller.relayTelling(o.activity.Typed)
	relayOutput := exchange.OnFrame
	exchange.OnFrame = func(ctx context.Context, guest *wire.Conn, frame wire.Frame) error {
		o.activity.Drew()
		return relayOutput(ctx, guest, frame)
	}
	if caller.Conn == nil {
		return exchange, func() {}
	}
	return exchange, o.activity.Attached()
}
