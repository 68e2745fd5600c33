package session

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"forge/pkg/gateway"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/activity"
	"forge/pkg/supervisor/events"
	"forge/pkg/text/problem"
)

// removalTimeout is how long anyone waits for a box to be cleared away. The removal itself goes on.
const removalTimeout = 10 * time.Second

var errReleased = errors.New("the session has ended")

// owner takes one session through its phases. Its goroutine alone changes the record, and stores it.
// Any other goroutine reads the record with record, and has it changed with update or remember.
type owner struct {
	name     string
	services *Services
	box      *sandbox.Box
	doors    *doors
	setups   *Setups
	saver    *saver
	mail     *mailbox
	activity *activity.Tracker
	// start is nil unless the owner begins with preparing.
	start *start

	// open ends when the manager closes, and working when the agent may work no more.
	open, working context.Context
	stop          func()
	// workers end with working. They are joined before the volume is removed, and no stop waits for them.
	workers sync.WaitGroup
	// posting writes the receipts of a run that has ended.
	posting sync.WaitGroup
	// granting keeps new grants in order on their way to the guest.
	granting sync.Mutex
	// gateway is set before the first tunnel is served.
	gateway atomic.Pointer[gateway.Gateway]

	now      atomic.Pointer[step]
	requests chan func()
	done     chan struct{}
	// failure is the first error of any phase.
	failure atomic.Pointer[error]

	// These are for the owner's goroutine alone. unstored is why the stored record is behind.
	unstored    error
	outageSince time.Time
	// sources are the registries of the latest grants.
	sources model.Registries
}

func (o *owner) record() model.Session { return o.now.Load().record }
func (o *owner) phase() phase          { return o.now.Load().phase }
func (o *owner) err() error            { return *cmp.Or(o.failure.Load(), new(error)) }

// run walks the phases from the present one. It returns why something is left for a later adoption, if anything is.
func (o *owner) run() (leftover error) {
	var err error
	for now := o.phase(); ; {
		if err == nil {
			err = o.serve(o.work(now))
		}
		if err != nil {
			o.noteFailure(now, err)
		}
		if now >= removing {
			leftover = cmp.Or(leftover, err)
		}
		// The next supervisor goes on from what is stored. Only a start that has failed is undone first.
		if o.open.Err() != nil && now > launching {
			break
		}
		following := next(*o.now.Load(), err, time.Now())
		if following.phase == released {
			break
		}
		now, err = following.phase, o.enter(following)
	}
	o.stop()
	_ = o.serve(o.joinWorkers)
	o.box.Disconnect()
	return cmp.Or(o.unstored, leftover)
}

func (o *owner) work(p phase) func() error {
	return [...]func() error{
		preparing:          o.prepare,
		launching:          o.launch,
		running:            o.watch,
		saving:             o.save,
		savingConversation: o.saveConversation,
		deleting:           o.deleteRefs,
		removing:           o.remove,
		forgetting:         o.forget,
		keeping:            func() error { return o.box.Remove(context.WithoutCancel(o.open)) },
	}[p]
}

// enter begins a step, and fails if its phase must not begin.
func (o *owner) enter(following step) (err error) {
	before := o.phase()
	if following.store {
		err = o.store(following.record)
		o.unstored = err
	}
	if before <= running && following.phase > running {
		o.endRun()
	}
	o.publish(following)
	if before == saving {
		o.posting.Go(guarded(func() { o.postReceipts() }))
	}
	if err != nil && !following.phase.mustBeStored() {
		o.services.Log.Error("cannot store the session's record", "session", o.name, "error", err)
		return nil
	}
	return err
}

// endRun closes the doors that only a working agent has, and forgets their keys.
func (o *owner) endRun() {
	o.stop()
	if err := o.services.Keys.Forget(o.name); err != nil {
		o.services.Log.Error("cannot remove the session's keys", "session", o.name, "error", err)
	}
}

// remove is the work of removing. The box goes last, because it is what leads an adoption to the rest.
func (o *owner) remove() error {
	if err := o.services.Keys.Forget(o.name); err != nil {
		return err
	}
	o.workers.Wait()
	return o.box.Discard(context.WithoutCancel(o.open))
}

// store is the one place where a session's record is written, once it exists.
func (o *owner) store(record model.Session) error {
	err := o.services.Store.UpdateSession(record)
	if err == nil {
		o.unstored = nil
	}
	return err
}

func (o *owner) publish(now step) {
	o.now.Store(&now)
	o.notify()
}

func (o *owner) notify() { o.services.Store.Stream.Publish(events.Session(o.name)) }

func (o *owner) noteFailure(during phase, err error) {
	o.failure.CompareAndSwap(nil, &err)
	if during >= saving && o.open.Err() == nil {
		o.services.Log.Error("the session's volume is kept", "session", o.name, "error", bounded(err))
	}
}

// serve answers requests until work has returned.
func (o *owner) serve(work func() error) error {
	result := make(chan error, 1)
	go func() { result <- problem.Guard(work) }()
	for {
		select {
		case request := <-o.requests:
			request()
		case err := <-result:
			return err
		}
	}
}

// do runs request on the owner's goroutine. It must not wait for the engine, the forge or the guest.
func (o *owner) do(request func() error) error {
	result := make(chan error, 1)
	select {
	case o.requests <- func() { result <- problem.Guard(request) }:
		return <-result
	case <-o.done:
		return errReleased
	}
}

// update changes the record and stores it. If that fails, the record is as it was.
func (o *owner) update(change func(*model.Session)) error {
	return o.do(func() error { return o.apply(change) })
}

// apply is update, on the owner's goroutine. A start's record waits for its launch: a new supervisor removes
// what is stored as starting, and a resumed session has work.
func (o *owner) apply(change func(*model.Session)) error {
	now := *o.now.Load()
	change(&now.record)
	if now.phase != preparing {
		if err := o.store(now.record); err != nil {
			return err
		}
	}
	o.publish(now)
	return nil
}

// remember changes the record, which is stored with the next change that is.
func (o *owner) remember(change func(*model.Session)) {
	_ = o.do(func() error {
		now := *o.now.Load()
		change(&now.record)
		o.publish(now)
		return nil
	})
}

// guarded lets a worker that panics end alone.
func guarded(worker func()) func() {
	return func() {
		_ = problem.Guard(func() error {
			worker()
			return nil
		})
	}
}

func (o *owner) spawn(worker func()) { o.workers.Go(guarded(worker)) }

func (o *owner) joinWorkers() error {
	o.workers.Wait()
	o.posting.Wait()
	return nil
}

// reach waits until the session is at a phase, or past it.
func (o *owner) reach(ctx context.Context, wanted phase) error {
	for range o.services.Store.Stream.Changes(ctx, events.Session(o.name)) {
		if o.phase() >= wanted {
			return nil
		}
	}
	return context.Cause(ctx)
}

// awaitSaved waits until the session is past saving, whether or not that succeeded.
func (o *owner) awaitSaved(ctx context.Context) error { return o.reach(ctx, saving+1) }

// awaitRemoval waits until all is saved, and the box is cleared away or the engine is seen to hang on that.
func (o *owner) awaitRemoval(ctx context.Context) error {
	if err := o.reach(ctx, removing); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	_ = o.reach(ctx, released)
	return nil
}

// note enters something that forge or the user did to the session.
func (o *owner) note(actor, kind, verdict, target, reason string) {
	o.services.Audit.Add(model.Event{Session: o.name, Actor: actor, Kind: kind, Verdict: verdict, Target: target, Reason: reason})
}
