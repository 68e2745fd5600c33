// Package session starts agents in boxes, watches them, and sees their work into the forge before the boxes are removed.
// phase.go has a session's life, and owner.go the goroutine that takes it through that.
package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"forge/pkg/gateway"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/ollama"
	"forge/pkg/supervisor/setupcache"
	"forge/pkg/text/problem"
)

// Manager gives each session of one provider an owner, for as long as there is something to do for it.
type Manager struct {
	Planner *Planner
	Bases   *Bases
	Checker *Checker
	Setups  *Setups

	services *Services
	pool     *sandbox.Pool
	doors    *doors
	scratch  *scratch
	spares   *spares
	starts   attempts
	// open ends when the supervisor lets go of its sessions. They go on running.
	open  context.Context
	close context.CancelFunc
	// leftBehind counts the times that something was left without an owner, and adopted is that count at the last adoption.
	leftBehind, adopted atomic.Int64

	// mu is held to give a name an owner, with the stored record as it is then.
	mu     sync.Mutex
	owners map[string]*owner
	// unrecorded has the boxes whose records were lost with the state. They are the user's to copy from.
	unrecorded []string
}

// NewManager returns a manager that owns no session until Adopt.
func NewManager(services Services) *Manager {
	m := &Manager{services: &services, owners: map[string]*owner{}}
	m.open, m.close = context.WithCancel(context.Background())
	m.leftBehind.Store(1)
	m.pool = &sandbox.Pool{
		Provider: services.Provider, Volumes: services.Images.Volumes, Settings: services.Store, Log: services.Log,
		LeftBehind: m.adoptLater,
	}
	m.doors = &doors{services: m.services, ollama: ollama.Transport(), queues: map[string]*gateway.Queue{}}
	m.Planner = &Planner{services: m.services, starts: &m.starts, open: m.open}
	m.Bases = &Bases{services: m.services, owners: m.all}
	m.scratch = &scratch{services: m.services, pool: m.pool, doors: m.doors, open: m.open}
	m.Setups = &Setups{services: m.services, scratch: m.scratch, planner: m.Planner}
	m.spares = &spares{
		services: m.services, pool: m.pool, setups: m.Setups, open: m.open, withFreeName: m.withFreeName,
		latest: map[string]setupcache.Key{},
	}
	m.Checker = &Checker{scratch: m.scratch, planner: m.Planner, bases: m.Bases, setups: m.Setups, spares: m.spares}
	return m
}

// Close lets go of every session, for the next supervisor to adopt.
func (m *Manager) Close() {
	m.close()
	m.DropSpare()
	ctx, cancel := context.WithTimeout(context.Background(), removalTimeout)
	defer cancel()
	for _, o := range m.all() {
		_ = o.reach(ctx, released)
	}
}

// DropSpare removes the spare box, if there is one.
func (m *Manager) DropSpare() { m.spares.drop() }

// AwaitEnded gives the sessions whose agent has ended, and the boxes of checks that have, half a minute to be cleared away.
func (m *Manager) AwaitEnded(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, o := range m.all() {
		if o.phase() > running {
			_ = o.reach(ctx, released)
		}
	}
	_, _ = m.scratch.attempts.cancel(ctx, nil, func(all []*attempt) []*attempt {
		return slices.DeleteFunc(all, func(a *attempt) bool { return a.ctx.Err() == nil })
	})
}

// Owned returns the names of the sessions that are running, or on their way in or out.
func (m *Manager) Owned() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.owners))
}

// Busy reports whether a session, a check or a set-up is under way. A spare does not count.
func (m *Manager) Busy() bool { return len(m.Owned()) > 0 || m.scratch.attempts.any() }

func (m *Manager) all() []*owner {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.owners))
}

func (m *Manager) lookup(name string) *owner {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.owners[name]
}

// awaitCancelled waits for a start or a resume that has been cancelled to be over. Its command has returned already,
// so the next one must not take the session for running.
func (m *Manager) awaitCancelled(ctx context.Context, name string) {
	if o := m.lookup(name); o != nil && o.start != nil && o.start.attempt.ctx.Err() != nil {
		_ = o.reach(ctx, running)
	}
}

// own gives a session an owner, at the step that begin chooses from its stored record. That has no name if there is none.
// If begin chooses released, the owner is nil. If the session has an owner already, own returns that one as present.
func (m *Manager) own(name string, run *start, begin func(model.Session) (step, error)) (o, present *owner, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found := m.owners[name]; found != nil {
		return nil, found, nil
	}
	stored, err := m.services.Store.Session(name)
	if err = cmp.Or(m.open.Err(), err); err != nil {
		return nil, nil, err
	}
	first, err := begin(stored)
	if err != nil || first.phase == released {
		return nil, nil, err
	}
	o = m.newOwner(first, run)
	m.owners[name] = o
	go func() { m.release(o, o.run()) }()
	return o, nil, nil
}

func (m *Manager) newOwner(first step, run *start) *owner {
	name := first.record.Name
	o := &owner{
		name: name, services: m.services, box: m.pool.Box(first.record.Box), doors: m.doors, setups: m.Setups, start: run,
		mail: newMailbox(m.services, name), open: m.open, requests: make(chan func()), done: make(chan struct{}),
		activity: m.services.newTracker(first),
	}
	if run != nil && run.spare.box != nil && run.spare.box.Name == o.box.Name {
		o.box = run.spare.box
	}
	o.saver = &saver{
		name: name, services: m.services, box: o.box, turn: semaphore.NewWeighted(1),
		record: o.record, update: o.update, repository: o.repository,
	}
	working, stop := context.WithCancelCause(m.open)
	o.working, o.stop = working, func() { stop(errStopped) }
	o.now.Store(&first)
	if first.phase > running {
		o.endRun()
	}
	return o
}

func (m *Manager) release(o *owner, leftover error) {
	m.mu.Lock()
	delete(m.owners, o.name)
	m.adoptLater(leftover)
	m.mu.Unlock()
	close(o.done)
	o.publish(step{phase: released, record: o.record()})
}

// ownEnded is own for a session that has ended. It waits for an owner that is still clearing the session away.
func (m *Manager) ownEnded(ctx context.Context, name string, run *start, begin func(model.Session) (step, error)) (*owner, error) {
	m.awaitCancelled(ctx, name)
	for {
		o, present, err := m.own(name, run, func(stored model.Session) (step, error) {
			switch stored.State {
			case "", model.Starting:
				return step{}, errNoSession(name)
			case model.Running:
				return step{}, m.errUnowned(stored)
			}
			return begin(stored)
		})
		if present == nil {
			return o, err
		}
		if present.phase() <= running {
			return nil, problem.New("session "+name+" is running",
				"Join it with `forge attach "+name+"`, or end it with `forge stop "+name+"`.")
		}
		if err := present.reach(ctx, released); err != nil {
			return nil, err
		}
	}
}

// current returns a session's record: its owner's, or else the stored one.
func (m *Manager) current(name string) (model.Session, error) {
	if o := m.lookup(name); o != nil {
		return o.record(), nil
	}
	record, err := m.services.Store.Session(name)
	if err == nil && record.State == model.Running && m.lookup(name) == nil {
		err = m.errUnowned(record)
	}
	return record, err
}

// Amend changes a session's record, whether or not the session is running.
func (m *Manager) Amend(name string, change func(*model.Session)) error {
	_, present, err := m.own(name, nil, func(record model.Session) (step, error) {
		change(&record)
		return step{phase: released}, m.services.Store.UpdateSession(record)
	})
	if present == nil {
		return err
	}
	err = present.do(func() error {
		if present.phase() <= launching { // If it fails, the start goes back to the record that it began with.
			return problem.New("session "+name+" is busy", "Try again in a moment.")
		}
		return present.apply(change)
	})
	if errors.Is(err, errReleased) {
		return m.Amend(name, change)
	}
	return err
}
