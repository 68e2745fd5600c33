package control

import (
	"testing"
	"time"

	"forge/pkg/api"
)

func TestWhichProgramReplacesTheSupervisor(t *testing.T) {
	earlier, then, later := time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)
	running := api.Identity{Protocol: 2, Format: 2, File: "a", Built: then}
	for name, c := range map[string]struct {
		program api.Identity
		want    bool
	}{
		"itself":                              {running, false},
		"itself after a chmod":                {api.Identity{Protocol: 2, Format: 2, File: "a", Built: later}, false},
		"a copy installed later":              {api.Identity{Protocol: 2, Format: 2, File: "b", Built: later}, true},
		"a copy installed earlier":            {api.Identity{Protocol: 2, Format: 2, File: "b", Built: earlier}, false},
		"an older format, installed later":    {api.Identity{Protocol: 2, Format: 1, File: "b", Built: later}, false},
		"a newer format, installed earlier":   {api.Identity{Protocol: 2, Format: 3, File: "b", Built: earlier}, true},
		"an older protocol, installed later":  {api.Identity{Protocol: 1, Format: 2, File: "b", Built: later}, false},
		"a newer protocol, installed earlier": {api.Identity{Protocol: 3, Format: 2, File: "b", Built: earlier}, true},
	} {
		if got := c.program.Replaces(running); got != c.want {
			t.Errorf("%s: replaces is %v", name, got)
		}
		if c.want && running.Replaces(c.program) {
			t.Errorf("%s: the two replace each other", name)
		}
	}
}
