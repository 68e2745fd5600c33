package session

import (
	"testing"
	"time"
)

func TestAChangeIsCheckpointedWithinThirtySeconds(t *testing.T) {
	// A change may just miss one checkpoint, and the next must still have time to run.
	if 2*checkpointInterval > 30*time.Second {
		t.Fatalf("checkpoints are %v apart", checkpointInterval)
	}
}

func TestTheTimeoutGrowsUntilALargeSaveFits(t *testing.T) {
	limit := shortSaveTimeout
	for range 5 {
		limit = nextSaveTimeout(limit)
	}
	if limit != saveTimeout || nextSaveTimeout(time.Second) != shortSaveTimeout {
		t.Fatalf("limit is %v after five misses, and %v after a quick save", limit, nextSaveTimeout(time.Second))
	}
}
