package cli

import (
	"context"
	"encoding/json"
	"io"
	"testing"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// askForRefs has the stand-in ask about a branch before it answers op. It returns where the latest answer is kept.
func askForRefs[In, Out any](r *rig, op wire.Op[api.Request[In], Out], branch string, reply Out) *api.UserRefs {
	refs := new(api.UserRefs)
	handle(r, op, func(ctx context.Context, conn *wire.Conn, _ In) (Out, error) {
		answer, err := api.AskRefs.Ask(ctx, conn, branch)
		if err != nil {
			return reply, err
		}
		encoded, err := io.ReadAll(answer)
		r.mu.Lock()
		defer r.mu.Unlock()
		if *refs = (api.UserRefs{}); len(encoded) > 0 {
			err = json.Unmarshal(encoded, refs)
		}
		return reply, err
	})
	return refs
}

func TestWithoutHistoryNoRefIsOffered(t *testing.T) {
	r := newRig(t)
	r.git(r.repo, "tag", "v1")
	refs := askForRefs(r, api.Run, "main", api.Outcome{Session: exited(0)})
	r.forge(0, "--agent shell -d")
	same(r, refs.Default, api.BranchTips{Name: "main", Tips: []api.Tip{{Commit: r.head}}})
	r.forge(0, "--agent shell -d --no-history")
	same(r, *refs, api.UserRefs{})
}

func TestSyncSendsAServerOnlyABranchThatTheUserHasChosen(t *testing.T) {
	r := newRig(t)
	r.git(r.repo, "branch", "private")
	moved := []model.UserBranch{{Name: "main", Was: "1111111111", Commit: "2222222222"}}
	refs := askForRefs(r, api.Sync, "private", api.Synced{Session: "calm", Moved: moved})
	answer(r, api.Find, r.stored(r.repo))
	r.forge(0, "sync calm").says("main has moved from 11111111 to 22222222", "at its next run")
	same(r, len(refs.Branch.Tips), 1)

	r.useServer()
	r.forge(0, "sync calm").says("only while it is checked out")
	same(r, len(refs.Branch.Tips), 0)
	r.git(r.repo, "switch", "--quiet", "private")
	r.forge(0, "sync calm")
	same(r, len(refs.Branch.Tips), 1)
}
