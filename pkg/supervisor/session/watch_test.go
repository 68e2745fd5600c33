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

func TestPatienceGrowsUntilALargeSaveFits(t *testing.T) {
	patience := firstPatience
	for range 5 {
		patience = nextPatience(patience)
	}
	if patience != saveTimeout || nextPatience(time.Second) != firstPatience {
		t.Fatalf("patience is %v after five misses, and %v after a quick save", patience, nextPatience(time.Second))
	}
}
