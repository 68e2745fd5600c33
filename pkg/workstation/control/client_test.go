package control

import (
	"testing"
	"time"
)

func TestWhichProgramReplacesTheSupervisor(t *testing.T) {
	earlier, then, later := time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)
	running := Identity{Protocol: 2, Format: 2, File: "a", Built: then}
	for name, c := range map[string]struct {
		program Identity
		want    bool
	}{
		"itself":                              {running, false},
		"itself after a chmod":                {Identity{Protocol: 2, Format: 2, File: "a", Built: later}, false},
		"a copy installed later":              {Identity{Protocol: 2, Format: 2, File: "b", Built: later}, true},
		"a copy installed earlier":            {Identity{Protocol: 2, Format: 2, File: "b", Built: earlier}, false},
		"an older format, installed later":    {Identity{Protocol: 2, Format: 1, File: "b", Built: later}, false},
		"a newer format, installed earlier":   {Identity{Protocol: 2, Format: 3, File: "b", Built: earlier}, true},
		"an older protocol, installed later":  {Identity{Protocol: 1, Format: 2, File: "b", Built: later}, false},
		"a newer protocol, installed earlier": {Identity{Protocol: 3, Format: 2, File: "b", Built: earlier}, true},
	} {
		if got := c.program.replaces(running); got != c.want {
			t.Errorf("%s: replaces is %v", name, got)
		}
		if c.want && running.replaces(c.program) {
			t.Errorf("%s: the two replace each other", name)
		}
	}
}
