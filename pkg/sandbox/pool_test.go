package sandbox

import (
	"testing"

	"forge/pkg/model"
)

func TestWhichRunsASpareFits(t *testing.T) {
	empty := Options{Image: "claude", Tools: "node"}
	holding := Options{Image: "claude", Tools: "node", Holds: "app"}
	for what, c := range map[string]struct {
		spare, wanted Options
		fits          bool
	}{
		"the same":                         {holding, holding, true},
		"one with no data":                 {empty, holding, true},
		"another repository":               {holding, Options{Image: "claude", Holds: "other"}, false},
		"a run that names no repository":   {holding, empty, false},
		"other limits":                     {empty, Options{Image: "claude", Limits: model.Limits{Memory: 1}}, false},
		"another agent":                    {empty, Options{Image: "shell", Tools: "node"}, false},
		"a check":                          {holding, Options{Image: "shell", Tools: "node", Holds: "app", AnyAgent: true}, true},
		"a check of another repository":    {holding, Options{Image: "shell", Tools: "node", Holds: "other", AnyAgent: true}, false},
		"a check with other tools":         {empty, Options{Image: "shell", Tools: "go", AnyAgent: true}, false},
		"an agent that installs much more": {Options{Image: "own"}, Options{Image: "shell", AnyAgent: true}, false},
	} {
		if c.spare.fit(c.wanted) != c.fits {
			t.Errorf("%s: want %t", what, c.fits)
		}
	}
}
