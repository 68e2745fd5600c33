package gitea

import (
	"context"
	"math"

	"golang.org/x/sync/semaphore"
)

// withLock calls do with lock held. A lock that is held across requests is a semaphore, so that ctx can end the wait.
func withLock(ctx context.Context, lock *semaphore.Weighted, do func() error) error {
	if err := lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer lock.Release(1)
	return do()
}

const allShares = math.MaxInt32

// SharedLock is a readers-writer lock whose waits end with their context.
type SharedLock struct{ shares *semaphore.Weighted }

func newSharedLock() SharedLock { return SharedLock{semaphore.NewWeighted(allShares)} }

// Share calls do while nobody holds the lock.
func (l SharedLock) Share(ctx context.Context, do func() error) error {
	return withLock(ctx, l.shares, do)
}

// Acquire holds the lock until Unlock.
func (l SharedLock) Acquire(ctx context.Context) error { return l.shares.Acquire(ctx, allShares) }

// Unlock follows Acquire.
func (l SharedLock) Unlock() { l.shares.Release(allShares) }
