// Package turns bounds how many of a session's requests do one thing at a time.
package turns

import (
	"context"
	"sync"
)

// Limit has a place for each turn that can be held at once.
type Limit chan struct{}

// New returns a limit of so many turns.
func New(count int) Limit { return make(Limit, count) }

// Take waits for a turn. release may be called more than once.
func (l Limit) Take(ctx context.Context) (release func(), err error) {
	select {
	case l <- struct{}{}:
		return l.releaser(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Try is Take for a caller that does not wait.
func (l Limit) Try() (release func(), taken bool) {
	select {
	case l <- struct{}{}:
		return l.releaser(), true
	default:
		return nil, false
	}
}

// TakeAfter is Take for a caller that holds another turn. That one ends with this, or at once if this cannot be had.
func (l Limit) TakeAfter(ctx context.Context, releaseHeld func()) (release func(), err error) {
	releaseOwn, err := l.Take(ctx)
	if err != nil {
		releaseHeld()
		return nil, err
	}
	return func() { releaseOwn(); releaseHeld() }, nil
}

func (l Limit) releaser() func() { return sync.OnceFunc(func() { <-l }) }
