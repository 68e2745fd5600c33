package cli

import (
	"os"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

func (r *rig) applies(patch string) (tree string) {
	r.Helper()
	_, err := git.Runner{Dir: r.repo}.Feed(r.Context(), patch, "apply")
	r.must(err)
	r.git(r.repo, "add", "--all")
	return r.git(r.repo, "write-tree")
}

func TestAPRsDiffIsAPatchAndNoLook(t *testing.T) {
	r := newRig(t)
	f := r.newForge("gone", "x\n")
	head := f.on(r.head, "gone", "", "bin", "\x00\xff", "é x", "\x1b[2J\r\ncaf\xe9", "\x1b[2J", "named\n")
	answer(r, api.Examine, pullAt(4, head, f.on(r.head, "theirs", "user\n")))
	shows := answer(r, api.Show, wire.None{})
	r.forge(0, "diff 4 --name-only").prints(`"\033[2J"`, "bin", "gone", "é x")
	r.inOrder(r.forge(0, "diff #4 --stat").out, "Bin 0 -> 2 bytes", "4 files changed")
	r.forge(exitUsage, "diff 4 --stat --name-only")
	same(r, r.applies(r.forge(0, "diff 4").out), r.git(f.dir, "rev-parse", head+"^{tree}"))
	shows.none()
	answer(r, api.Examine, api.ItemDetails{Item: api.Item{Item: model.Item{Kind: model.Issue}}})
	r.forge(exitFailure, "diff 4").says("is an issue")
}

func TestASessionsDiffHasOnlyTheAgentsWork(t *testing.T) {
	r := newRig(t)
	f := r.newForge("both", lines("1", "10"), "deleted", "x\n")
	testenv.WriteTree(r, r.repo, map[string]string{"both": lines("user", "10"), "mine": "user\n"})
	r.must(os.Remove("deleted"))
	work := api.SessionWork{Session: api.Session{Name: "calm", Commit: r.head}, Uncommitted: model.Uncommitted{
		"both": r.git(r.repo, "hash-object", "both"), "mine": r.git(r.repo, "hash-object", "mine"), "deleted": gitwire.ZeroID,
	}}
	works := answer(r, api.Work, work)
	r.forge(0, "diff").prints().says("has no change")
	same(r, works.one(), api.WorkRequest{Save: true})

	// With all pushed there is no checkpoint, and so the user's files are not in the forge.
	newer := f.on(r.head, "theirs", "user\n")
	pushed := f.on(newer, "committed", "agent\n")
	work.UserTips, work.Pushed = []string{newer}, []api.Branch{{Name: "work", ID: pushed}}
	answer(r, api.Work, work)
	r.forge(0, "diff calm --name-only").prints("committed").says("shows its work")

	files := f.on(pushed, "both", lines("user", "agent"), "mine", "user\n", "deleted", "", "loose", "agent\n")
	work.Session.Checkpoint = model.Saved{Commit: f.on(files), Head: pushed}
	answer(r, api.Work, work)
	before := r.git(r.repo, "count-objects")
	r.forge(0, "diff calm --name-only").prints("both", "committed", "loose")
	patch := r.forge(0, "diff calm").out
	same(r, r.git(r.repo, "count-objects"), before)
	r.lacks(patch, "+user")

	testenv.WriteTree(r, r.repo, map[string]string{"both": "rewritten\n"})
	r.inOrder(r.forge(0, "diff calm").says("also holds your own", "since: both").out, "+user")
	testenv.WriteTree(r, r.repo, map[string]string{"both": lines("user", "10"), "theirs": "user\n"})
	same(r, r.applies(patch), r.git(f.dir, "rev-parse", files+"^{tree}"))
}
