package session

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	saveTimeout = 15 * time.Minute
	// shortSaveTimeout is what a regular checkpoint gets until one is seen to need more.
	shortSaveTimeout = 30 * time.Second
	// askedSaveTimeout is for a checkpoint that a command waits for.
	askedSaveTimeout = 2 * time.Minute
)

var errOverdue = errors.New("saving did not finish")

// within runs save, and explains a failure that the limit caused.
func within(ctx context.Context, limit time.Duration, save func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := save(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w in %v: the work is very large, or git hangs in the sandbox, as on a filter that blocks", errOverdue, limit.Round(time.Second))
	}
	return err
}

// nextSaveTimeout doubles after a miss, so that a large save gets through in the end, and shrinks as saves get quick again.
func nextSaveTimeout(took time.Duration) time.Duration {
	return min(max(2*took, shortSaveTimeout), saveTimeout)
}
