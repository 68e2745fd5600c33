package session

import (
	"context"
	"errors"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
)

const (
	reconnectDelay = 200 * time.Millisecond
	// maxQuickBreaks is how often in a row a tunnel may end soon after it opened, before the session counts as lost.
	maxQuickBreaks = 20
	maxUnseen      = 256 << 10
)

// watch is the work of running. It leaves how the run ended in the record, unless the box was lost or the manager closed.
func (o *owner) watch() error {
	record := o.record()
	if o.start == nil {
		o.reopenDoors()
	}
	measuring := o.services.measuringImage(record.Toolchain, record.Image)
	o.spawn(o.followActivity)
	o.spawn(func() { o.saver.saveRegularly(o.working) })
	o.spawn(func() { o.watchTime(record) })
	o.spawn(func() { o.services.watchSize(o.working, o.box, record.Budget, measuring, o.reachLimit) })
	if len(record.Services) > 0 {
		o.spawn(o.watchServices)
	}
	if record.OnTerminal {
		o.spawn(func() { o.mail.typeInto(o.working, o.box, record.Intake, o.activity.Typed) })
	}

	exit, exited := o.awaitExit()
	if err := o.open.Err(); err != nil {
		return err
	}
	o.keepUnseen(exit.Unseen)
	if exited {
		o.noteServices()
	}
	o.remember(func(record *model.Session) {
		if exited {
			record.Ending, record.Streams = &model.Ending{State: model.Exited, ExitCode: new(exit.Code & 0xff)}, exit.Streams
		} else if o.working.Err() != nil {
			record.Ending = &model.Ending{State: model.Stopped}
		}
	})
	return nil
}

// awaitExit reports false if the session is stopped first, or its box is lost.
func (o *owner) awaitExit() (guestapi.Ending, bool) {
	var noted sandbox.Tunnel
	for quickBreaks := 0; quickBreaks < maxQuickBreaks; quickBreaks++ {
		since := time.Now()
		exit, err := sandbox.Call(o.working, o.box, guestapi.Wait, wire.None{}, wire.Exchange{})
		if err == nil && o.working.Err() == nil {
			return exit, true
		}
		if link := o.box.Tunnel(); link != noted && link.Violation() != nil {
			noted = link // It stays the box's tunnel until a new one opens.
			o.note(model.ByAgent, model.EventTunnel, model.Deny, "tunnel", link.Violation().Error())
		}
		if !errors.Is(err, sandbox.ErrNoTunnel) || !o.reconnect(quickBreaks > 0) {
			break
		}
		if time.Since(since) > time.Minute {
			quickBreaks = 0
		}
	}
	return guestapi.Ending{}, false
}

// reconnect opens a new tunnel, and reports false if the box is gone. An engine that is down may yet bring it back.
func (o *owner) reconnect(wait bool) bool {
	for ; o.working.Err() == nil; wait = true {
		if wait && !sleep.For(o.working, reconnectDelay) {
			break
		}
		alive, err := o.box.Running(o.working)
		if err != nil {
			continue
		}
		if alive && o.box.Connect(o.working) == nil {
			o.serveDoors()
			o.mail.wake()
		}
		return alive
	}
	return false
}

// keepUnseen also forgets an earlier run's output, which must not pass for this one's.
func (o *owner) keepUnseen(frames []wire.Frame) {
	size := 0
	for _, frame := range frames {
		size += len(frame.Payload) + 1
	}
	err := unseen(o.name).Delete(o.services.Store)
	if size > 0 && size <= 2*maxUnseen {
		err = unseen(o.name).Set(o.services.Store, frames)
	}
	if err != nil {
		o.services.Log.Error("cannot keep the agent's last output", "session", o.name, "error", err)
	}
}

// Stop closes the model's door at once, ends every process of the session, and saves its work.
// For a session that has ended with its work unsaved, it tries again to save that.
func (m *Manager) Stop(ctx context.Context, name string) (Outcome, error) {
	var err error
	if o := m.lookup(name); o != nil {
		o.stop()
		err = o.awaitRemoval(ctx)
	} else {
		err = m.saveAgain(ctx, name)
	}
	if err != nil {
		return Outcome{}, err
	}
	record, err := m.current(name)
	return Outcome{Session: record}, err
}

// Await returns a session's record once its agent has ended, and its work is saved.
func (m *Manager) Await(ctx context.Context, name string) (model.Session, error) {
	if o := m.lookup(name); o != nil {
		if err := o.awaitSaved(ctx); err != nil {
			return model.Session{}, err
		}
	}
	return m.current(name)
}
