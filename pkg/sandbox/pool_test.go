package sandbox

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"forge/pkg/model"
)

func TestWhichRunsASpareFits(t *testing.T) {
	empty := Options{Image: "claude", Tools: "node"}
	holding := Options{Image: "claude", Tools: "node", Holds: "app"}
	serving := Options{Image: "claude", Sidecars: []Sidecar{{Name: "db", Image: "17"}}}
	for what, c := range map[string]struct {
		spare, wanted Options
		by            Taker
		fits          bool
	}{
		"the same":                         {holding, holding, Job, true},
		"one with no data":                 {empty, holding, Job, true},
		"another repository":               {holding, Options{Image: "claude", Holds: "other"}, Job, false},
		"a run that names no repository":   {holding, empty, Job, false},
		"other limits":                     {empty, Options{Image: "claude", Limits: model.Limits{Memory: 1}}, Job, false},
		"the same services":                {serving, serving, Job, true},
		"no services":                      {serving, empty, Job, false},
		"another service":                  {serving, Options{Image: "claude", Sidecars: []Sidecar{{Name: "db", Image: "16"}}}, Job, false},
		"another agent":                    {empty, Options{Image: "shell", Tools: "node"}, Job, false},
		"a check":                          {holding, Options{Image: "shell", Tools: "node", Holds: "app"}, Check, true},
		"a check of another repository":    {holding, Options{Image: "shell", Tools: "node", Holds: "other"}, Check, false},
		"a check with other tools":         {empty, Options{Image: "shell", Tools: "go"}, Check, false},
		"an agent that installs much more": {Options{Image: "own"}, Options{Image: "shell"}, Check, false},
	} {
		if c.spare.fit(c.wanted, c.by) != c.fits {
			t.Errorf("%s: want %t", what, c.fits)
		}
	}
}

func TestTheWaitForASpareLastsWhileItTakesData(t *testing.T) {
	for pause, isMade := range map[time.Duration]bool{20 * time.Second: true, 70 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			s := &spare{box: &Box{}, made: make(chan struct{})}
			go func() {
				defer close(s.made)
				for range 10 {
					_, _ = io.Copy(io.Discard, s.box.Feeding(strings.NewReader("data")))
					time.Sleep(pause)
				}
			}()
			if s.await(t.Context()) != isMade {
				t.Errorf("with data every %s: want %t", pause, isMade)
			}
			<-s.made
		})
	}
}
