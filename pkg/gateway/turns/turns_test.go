package turns

import (
	"context"
	"errors"
	"testing"
)

func TestATurnIsGivenBackOnce(t *testing.T) {
	limit := New(2)
	release, _ := limit.Try()
	_, second := limit.Try()
	if _, third := limit.Try(); !second || third {
		t.Fatalf("of two turns, the second was taken: %v, and a third: %v", second, third)
	}
	release()
	release()
	if len(limit) != 1 {
		t.Errorf("%d turns are held, want 1", len(limit))
	}
}

func TestAHeldTurnEndsWithTheNextOrWithoutIt(t *testing.T) {
	outer, inner := New(2), New(1)
	held, _ := outer.Try()
	release, err := inner.TakeAfter(t.Context(), held)
	if err != nil {
		t.Fatal(err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	held, _ = outer.Try()
	if _, err := inner.TakeAfter(ended, held); !errors.Is(err, context.Canceled) || len(outer) != 1 {
		t.Errorf("a wait that ended gave %v, and left %d outer turns held", err, len(outer))
	}
	if release(); len(outer)+len(inner) != 0 {
		t.Errorf("%d and %d turns are still held", len(outer), len(inner))
	}
}
