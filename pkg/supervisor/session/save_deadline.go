package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"forge/pkg/model"
)

const (
	// firstPatience is what a regular checkpoint gets until one is seen to need more.
	firstPatience = 30 * time.Second
	// askedPatience is for a checkpoint that a command waits for.
	askedPatience = 2 * time.Minute
	lockPoll      = 20 * time.Millisecond
)

var errOverdue = errors.New("saving did not finish")

// overdue reports whether the last save ran out of time. The next may well hang too, so no command should wait long for it.
func overdue(record model.Session) bool {
	return strings.HasPrefix(record.SaveError, errOverdue.Error())
}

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

// nextPatience doubles after a miss, so that a large save gets through in the end, and shrinks as saves get quick again.
func nextPatience(took time.Duration) time.Duration {
	return min(max(2*took, firstPatience), saveTimeout)
}

func (s *live) lockSaving(ctx context.Context) error {
	for !s.saving.TryLock() {
		if !pause(ctx, lockPoll) {
			return ctx.Err()
		}
	}
	return nil
}
