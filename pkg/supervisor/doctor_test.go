package supervisor

import (
	"testing"

	"github.com/docker/go-units"
)

func TestAMachineThatIsSmallerThanOneSandboxGetsAWarning(t *testing.T) {
	found := checkMemory(2*units.GiB, 4*units.GiB)
	if len(found) != 1 || found[0].Detail != "the engine's machine has 2GiB, and one sandbox may use 4GiB" {
		t.Errorf("got %+v", found)
	}
	if found := checkMemory(8*units.GiB, 4*units.GiB); found != nil {
		t.Errorf("with room, got %+v", found)
	}
}
