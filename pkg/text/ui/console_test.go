package ui

import "testing"

func TestAStepLeavesRoomOnItsLine(t *testing.T) {
	// A terminal that does not know its size has no columns.
	for columns, want := range map[int]string{80: "naïve step", 15: "naïve step", 14: "naïve st…", 6: "…", 0: "naïve step"} {
		if got := fit("naïve step", columns); got != want {
			t.Errorf("in %d columns: got %q, want %q", columns, got, want)
		}
	}
}
