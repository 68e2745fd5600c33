package cli

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
)

func TestListAndReviewCompareAPRWithTheUsersBranchAsItIsNow(t *testing.T) {
	r := newRig(t)
	f := r.newForge("a", lines("1", "10"))
	clash, clean := pullAt(1, f.on(r.head, "a", lines("agent", "10")), r.head), pullAt(2, f.on(r.head, "a", lines("1", "agent")), r.head)
	closed, other := clash.Item, clash.Item
	closed.ID, closed.State, other.ID, other.Base = 3, model.Closed, 4, "deleted"
	answer(r, api.List, []api.Item{clash.Item})
	r.forge(0, "list --json").hasJSON(`{"behind": 0, "conflicts": false}`)
	f.packs.none()

	r.commit(r.repo, "a", lines("user", "10"))
	r.commit(r.repo, "b", "b\n")
	r.forge(0, "list --json").hasJSON(`{"behind": 2, "conflicts": true}`)
	f.packs.take()
	answer(r, api.List, []api.Item{clash.Item, clean.Item, closed, other})
	r.forge(0, "list").prints("NUMBER KIND STATE REVIEW CHECK GITHUB BASE TITLE",
		"#1 pr open unreviewed - - 2 behind, conflicts Fix it", "#2 pr open unreviewed - - 2 behind Fix it",
		"#3 pr closed unreviewed - - - Fix it", "#4 pr open unreviewed - - - Fix it",
	).says("resolved: forge auto 1\n", "want to: forge auto 2 -m")
	same(r, slices.Contains(f.packs.one().Haves, r.head), true)
	answer(r, api.Examine, clash)
	r.inOrder(r.forge(0, "review 1").out, "2 commits behind your main, and conflicts with it in a", "forge auto 1", "diff --git")

	// Once the user has merged a PR, there is nothing to bring up to date.
	r.git(r.repo, "pull", "--quiet", "--no-rebase", "--no-edit", f.dir, "HEAD")
	answer(r, api.List, []api.Item{clean.Item})
	r.forge(0, "list --json").hasJSON(`{"behind": 0, "conflicts": false}`)

	answer(r, api.List, []api.Item{clash.Item})
	refuse(r, api.Pack, errors.New("the forge is down"))
	r.forge(0, "list --json").hasJSON(`{"number": 1, "behind": null, "conflicts": null}`)
}

func TestAPROnAStandInIsComparedFromTheRealCommit(t *testing.T) {
	r := newRig(t)
	f := r.newForge("a", lines("1", "10"))
	repo, err := workspace.Open(t.Context(), r.repo)
	r.must(err)
	snapshot, err := repo.Snapshot(t.Context(), workspace.Options{NoHistory: true})
	r.must(err)
	defer func() { r.must(snapshot.Close()) }()
	var pack strings.Builder
	r.must(snapshot.WritePack(t.Context(), nil, &pack))
	_, err = git.Runner{Dir: f.dir}.Feed(t.Context(), pack.String(), "index-pack", "--stdin")
	r.must(err)
	standIn := snapshot.Commit
	answer(r, api.ListBases, map[string]api.Bases{"": {
		Local: map[string]string{"main": "main"}, StandIns: map[string]string{standIn: r.head},
	}})
	answer(r, api.List, []api.Item{pullAt(1, f.on(standIn, "a", lines("agent", "10")), standIn).Item})
	r.forge(0, "list --json").hasJSON(`{"behind": 0, "conflicts": false}`)
	r.commit(r.repo, "a", lines("1", "user"))
	r.forge(0, "list --json").hasJSON(`{"behind": 1, "conflicts": false}`)
	same(r, slices.Contains(f.packs.one().Haves, standIn), true)
	r.commit(r.repo, "a", lines("user", "user"))
	r.forge(0, "list --json").hasJSON(`{"behind": 2, "conflicts": true}`)
	r.lacks(r.forge(0, "list").says("forge checkout 1").err, "forge auto")
}

func TestAPROnARewrittenBaseIsLeftToTheUser(t *testing.T) {
	r := newRig(t)
	f := r.newForge("a", "first\n")
	answer(r, api.List, []api.Item{pullAt(1, f.on(r.head, "a", "agent\n"), r.head).Item})
	r.git(r.repo, "reset", "--quiet", "--hard", "HEAD~")
	r.commit(r.repo, "a", "amended\n")
	r.lacks(r.forge(0, "list").says("forge checkout 1").err, "forge auto")
}
