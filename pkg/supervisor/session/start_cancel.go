package session

import (
	"cmp"
	"context"
	"slices"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// attempt is a call of Start or Resume, as a stop sees it. The manager's lock guards name and held.
type attempt struct {
	name, slug string
	held       *live
	cancel     context.CancelCauseFunc
	over       chan struct{}
}

var errStopped = problem.New("`forge stop` cancelled the start, so no agent has run", "Run the command again to start it.")

// begin returns the context for all that comes before the agent runs. The caller ends the attempt.
func (m *Manager) begin(ctx context.Context, slug, name string) (context.Context, *attempt) {
	a := &attempt{name: name, slug: slug, over: make(chan struct{})}
	ctx, a.cancel = context.WithCancelCause(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusal != nil {
		a.cancel(m.refusal)
	}
	m.starts = append(m.starts, a)
	return ctx, a
}

func (m *Manager) bind(a *attempt, s *live) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a.name, a.held = s.name, s
}

func (m *Manager) end(a *attempt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.starts = slices.DeleteFunc(m.starts, func(other *attempt) bool { return other == a })
	a.cancel(nil)
	close(a.over)
}

// pending returns copies of the attempts whose session is not yet recorded as running.
func (m *Manager) pending() []attempt {
	m.mu.Lock()
	var all []attempt
	for _, a := range m.starts {
		all = append(all, *a)
	}
	m.mu.Unlock()
	return slices.DeleteFunc(all, func(a attempt) bool { return a.held != nil && a.held.snapshot().State != model.Starting })
}

// CancelStart cancels the start of the named session, or else the repository's newest start. It returns what it cancelled.
func (m *Manager) CancelStart(ctx context.Context, slug, name string) ([]string, error) {
	chosen := slices.DeleteFunc(m.pending(), func(a attempt) bool { return (name != "" && a.name != name) || (name == "" && a.slug != slug) })
	if name == "" && len(chosen) > 1 {
		chosen = chosen[len(chosen)-1:]
	}
	return cancelStarts(ctx, chosen, errStopped)
}

// CancelStarts cancels every start, and returns what it cancelled.
func (m *Manager) CancelStarts(ctx context.Context) ([]string, error) {
	return cancelStarts(ctx, m.pending(), errStopped)
}

// Drain cancels every start with cause, and any that comes later.
func (m *Manager) Drain(ctx context.Context, cause error) error {
	m.mu.Lock()
	m.refusal = cause
	m.mu.Unlock()
	_, err := cancelStarts(ctx, m.pending(), cause)
	return err
}

func cancelStarts(ctx context.Context, attempts []attempt, cause error) (names []string, err error) {
	for _, a := range attempts {
		a.cancel(cause)
		if a.held != nil {
			a.held.stop() // It may be past its last look at the context.
		}
		names = append(names, cmp.Or(a.name, "a new session"))
	}
	for _, a := range attempts {
		done := a.over
		if a.held != nil {
			done = a.held.released
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return names, nil
}
