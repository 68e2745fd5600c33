package sandbox

import (
	"testing"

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
