package session

import (
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/sandbox/sandboxtest"
)

func TestNoCommitOfAnAgentsIsTakenForTheUsers(t *testing.T) {
	var engine sandboxtest.Engine[struct{}]
	provider := engine.Open(t.Context(), nil)
	after := func(record model.Session, turns ...api.Turn) origin {
		for _, turn := range turns {
			plan{Launch: api.Launch{Turn: turn}}.describe(&record, provider)
		}
		return originOf(record, turns[len(turns)-1])
	}
	own, review, byHand := model.Session{Commit: "user"}, api.Turn{Reviews: 1, Fork: "user"}, api.Turn{}
	saved := func(saved model.Saved) model.Session { return model.Session{Commit: "user", Checkpoint: saved} }
	for name, c := range map[string]struct{ got, want origin }{
		"a new session":                          {after(own, byHand), origin{users: "user"}},
		"a resume with no work":                  {after(saved(model.Saved{Head: "user"}), byHand), origin{users: "user"}},
		"a resume of pushed work":                {after(saved(model.Saved{Head: "pushed"}), byHand), origin{"user", "pushed"}},
		"a resume of a checkpoint":               {after(saved(model.Saved{Head: "user", Commit: "files"}), byHand), origin{"user", "files"}},
		"a review":                               {after(model.Session{Commit: "pr"}, review), origin{"user", "pr"}},
		"a review, resumed twice":                {after(model.Session{Commit: "pr"}, review, byHand, byHand), origin{agents: "pr"}},
		"a review of the first release, resumed": {after(model.Session{Commit: "pr", Reviews: 1}, byHand), origin{agents: "pr"}},
	} {
		if c.got != c.want {
			t.Errorf("%s has %+v, want %+v", name, c.got, c.want)
		}
	}
}
