package session

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"forge/pkg/text/problem"
)

var errStopped = problem.New("`forge stop` cancelled the start, so no agent has run", "Run the command again to start it.")

// attempts are the calls that can still be cancelled, oldest first. A start is one long before its session has an owner.
type attempts struct {
	mu      sync.Mutex
	pending []*attempt
	// refusal is why none may begin, once drain has been called.
	refusal error
}

// attempt is one such call. The lock of its list guards name.
type attempt struct {
	list       *attempts
	name, slug string
	ctx        context.Context
	cancel     context.CancelCauseFunc
	over       chan struct{}
}

// begin returns an attempt, whose context is for all that it does. The caller ends it.
func (l *attempts) begin(ctx context.Context, slug, name string) *attempt {
	a := &attempt{list: l, name: name, slug: slug, over: make(chan struct{})}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		a.cancel(l.refusal)
	}
	l.pending = append(l.pending, a)
	return a
}

func (a *attempt) rename(name string) {
	a.list.mu.Lock()
	defer a.list.mu.Unlock()
	a.name = name
}

// explain returns why the attempt was cancelled, or else err.
func (a *attempt) explain(err error) error { return cmp.Or(context.Cause(a.ctx), err) }

// commit puts the attempt beyond cancelling, or returns why it has been cancelled.
func (a *attempt) commit() error {
	a.list.mu.Lock()
	defer a.list.mu.Unlock()
	if err := context.Cause(a.ctx); err != nil {
		return err
	}
	a.list.remove(a)
	return nil
}

func (a *attempt) end() {
	a.list.mu.Lock()
	defer a.list.mu.Unlock()
	a.list.remove(a)
	a.cancel(nil)
	close(a.over)
}

func (l *attempts) remove(a *attempt) {
	l.pending = slices.DeleteFunc(l.pending, func(other *attempt) bool { return other == a })
}

func (l *attempts) any() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.pending) > 0
}

// cancel cancels the attempts that choose picks, waits until they are over, and returns their names.
func (l *attempts) cancel(ctx context.Context, cause error, choose func([]*attempt) []*attempt) (names []string, err error) {
	l.mu.Lock()
	chosen := choose(slices.Clone(l.pending))
	for _, a := range chosen {
		a.cancel(cause)
		names = append(names, cmp.Or(a.name, "a new session"))
	}
	l.mu.Unlock()
	for _, a := range chosen {
		select {
		case <-a.over:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return names, nil
}

// drain cancels every attempt with cause, and any that comes later.
func (l *attempts) drain(ctx context.Context, cause error) error {
	l.mu.Lock()
	l.refusal = cause
	l.mu.Unlock()
	_, err := l.cancel(ctx, cause, slices.Clip)
	return err
}

// CancelStart cancels the start of the named session, or else the repository's newest start. It returns what it cancelled.
func (m *Manager) CancelStart(ctx context.Context, slug, name string) ([]string, error) {
	return m.starts.cancel(ctx, errStopped, func(all []*attempt) []*attempt {
		if name != "" {
			return slices.DeleteFunc(all, func(a *attempt) bool { return a.name != name })
		}
		all = slices.DeleteFunc(all, func(a *attempt) bool { return a.slug != slug })
		return all[max(len(all)-1, 0):]
	})
}

// CancelStarts cancels every start, and returns what it cancelled.
func (m *Manager) CancelStarts(ctx context.Context) ([]string, error) {
	return m.starts.cancel(ctx, errStopped, slices.Clip)
}

// Drain cancels every start, check and set-up with cause, and any that comes later.
func (m *Manager) Drain(ctx context.Context, cause error) error {
	removing, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	_ = m.scratch.attempts.drain(removing, cause) // A box that outlasts this is left for the next supervisor.
	return m.starts.drain(ctx, cause)
}
