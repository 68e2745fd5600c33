package activity

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"forge/pkg/gateway"
	"forge/pkg/gateway/dialect"
	"forge/pkg/model"
)

// maxAlerts is how often an agent may call for a user who does not come.
const maxAlerts = 5

// Tracker follows one run. No event waits for anything but its lock: Run does the slow work.
type Tracker struct {
	woken chan struct{}

	mu      sync.Mutex
	machine machine
	// shown is the machine's activity as Run last masked it.
	shown model.Activity
	// held counts the requests that wait for a grant, and viewers the terminals that are attached.
	held, viewers int
	heldSince     time.Time
	// alert is what the user has yet to be told, and alerts how often they were since they last came.
	alert  model.ActivityState
	alerts int
	// owed says that a turn has ended unseen, and that the call for it waits until no request is held.
	owed bool
	// isNew says that the agent starts when Run does, which can be minutes after Start.
	isNew bool
}

// Start follows a new run. An agent begins at its prompt, or else at work. Of another program nothing is known until it asks the model.
func Start(record model.Session) *Tracker {
	var first Memory
	if record.Intake == model.AsPrompt {
		first.State, first.Since = model.AgentWaiting, time.Now()
	}
	t := Resume(record, first)
	t.isNew = true
	return t
}

// Resume follows a run that an earlier supervisor began.
func Resume(record model.Session, memory Memory) *Tracker {
	t := &Tracker{woken: make(chan struct{}, 1), machine: machine{headless: !record.OnTerminal}}
	t.machine.restore(time.Now(), memory)
	if t.machine.headless {
		t.machine.advance(time.Now())
	}
	t.shown = t.machine.Activity
	return t
}

// Activity returns what the agent is doing.
func (t *Tracker) Activity() model.Activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	shown := t.shown
	if t.held > 0 {
		shown.State, shown.Since = model.AgentBlocked, t.heldSince
	}
	return shown
}

// advance needs the lock.
func (t *Tracker) advance(now time.Time) (next time.Time) {
	before := t.machine.State
	next = t.machine.advance(now)
	t.owed = (t.owed || before == model.AgentWorking) && t.machine.State == model.AgentWaiting && t.viewers == 0
	if t.owed && t.held == 0 {
		t.owed = false
		t.call(model.AgentWaiting)
	}
	return next
}

// call needs the lock.
func (t *Tracker) call(why model.ActivityState) {
	if t.viewers == 0 && t.alerts < maxAlerts {
		t.alert, t.alerts = why, t.alerts+1
	}
}

func (t *Tracker) apply(event func(now time.Time)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	event(now)
	t.advance(now)
	select {
	case t.woken <- struct{}{}:
	default:
	}
}

// Asking is gateway.Session.Asking.
func (t *Tracker) Asking(outline dialect.Outline) func(gateway.Outcome) {
	var number int
	t.apply(func(now time.Time) { number = t.machine.began(now, outline) })
	return func(outcome gateway.Outcome) {
		t.apply(func(now time.Time) { t.machine.ended(now, number, outcome) })
	}
}

// Holding is egress.Session.Holding.
func (t *Tracker) Holding(isNew bool) (release func()) {
	t.apply(func(now time.Time) {
		if t.held++; t.held > 1 {
			return
		}
		if t.heldSince = now; isNew {
			t.call(model.AgentBlocked)
		}
	})
	return func() { t.apply(func(time.Time) { t.held-- }) }
}

// Attached notes a terminal, until leave is called.
func (t *Tracker) Attached() (leave func()) {
	t.apply(func(time.Time) { t.viewers, t.alerts = t.viewers+1, 0 })
	return func() {
		t.apply(func(now time.Time) {
			if t.viewers--; t.viewers == 0 {
				t.machine.detached(now)
			}
		})
	}
}

// Answered notes that the user has answered from outside the terminal.
func (t *Tracker) Answered() { t.apply(func(time.Time) { t.alerts = 0 }) }

// Typed takes the agent's input.
func (t *Tracker) Typed(input []byte) {
	if !t.machine.headless {
		pressed := keyIn(input)
		t.apply(func(now time.Time) { t.machine.pressed(now, pressed) })
	}
}

// Drew notes output to the attached terminal.
func (t *Tracker) Drew() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.machine.drew(time.Now())
}

// Listener is told of a run's changes, one at a time.
type Listener struct {
	// Remember gets what Resume needs, with secrets masked.
	Remember func(Memory)
	// Changed says that Activity has.
	Changed func()
	// Alert says that the agent has begun to need a user who is not attached.
	Alert func(why model.ActivityState)
}

// Run keeps Activity up to date until ctx ends.
func (t *Tracker) Run(ctx context.Context, listener Listener) {
	var kept Memory
	var unmasked, told model.Activity
	t.apply(func(now time.Time) {
		if t.isNew && t.machine.State != "" {
			t.machine.Since = now
		}
	})
	for ctx.Err() == nil {
		t.mu.Lock()
		next := t.advance(time.Now())
		memory, alert := t.machine.Memory, t.alert
		memory.Steps, t.alert = slices.Clone(memory.Steps), ""
		t.mu.Unlock()

		if memory.Task == unmasked.Task && memory.Action == unmasked.Action {
			memory.Task, memory.Action = kept.Task, kept.Action
		} else {
			unmasked, memory.Task, memory.Action = memory.Activity, forShow(memory.Task), forShow(memory.Action)
		}
		if !reflect.DeepEqual(memory, kept) {
			listener.Remember(memory)
		}
		t.mu.Lock()
		kept, t.shown = memory, memory.Activity
		t.mu.Unlock()
		if now := t.Activity(); now != told {
			told = now
			listener.Changed()
		}
		if alert != "" {
			listener.Alert(alert)
		}

		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-due:
		case <-t.woken:
		case <-ctx.Done():
		}
	}
}
