package cli

import (
	"context"
	"net"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
)

// pull returns PR #4. Its commit is in the repository already, on no branch, so no pack is asked for.
func (r *rig) pull(state api.ReviewState) api.ItemDetails {
	head := r.git(r.repo, "commit-tree", "-p", r.head, "-m", "Add nothing", r.head+"^{tree}")
	return api.ItemDetails{BaseID: r.head, Item: api.Item{
		Item: model.Item{Kind: model.PullRequest, Title: "Fix it", State: model.Open, HeadID: head, Base: "main"},
		ID:   4, Standing: api.Standing{State: state, From: 4},
	}}
}

func TestList(t *testing.T) {
	r := newRig(t)
	answer(r, api.List, nil)
	r.forge(0, "list --json").prints("[]")
	item := r.pull(api.Approved).Item
	item.Review.Check = &model.Check{State: model.CheckPassed, Commit: item.HeadID}
	answer(r, api.List, []api.Item{item})
	r.forge(0, "list").prints("NUMBER KIND STATE REVIEW CHECK GITHUB BASE TITLE", "#4 pr open approved passed - - Fix it")
	r.forge(0, "list --json").hasJSON(`{"number": 4, "kind": "pr", "approved": true, "check": "passed", "draft": false}`)
}

func TestOpen(t *testing.T) {
	r := newRig(t)
	_, port, _ := strings.Cut(r.freeAddress(), ":")
	r.Setenv("FORGE_PORT", port)
	paths := answer(r, api.PagePath, "/")
	t.Cleanup(func() {
		_, _ = callPageServer(context.Background(), &env{link: control.Link{Client: control.Client{Paths: r.paths}}}, pagesEnd, wire.None{})
	})
	signIn := "http://forge.localhost:" + port + "/-/forge/sign-in/"
	same(r, strings.HasPrefix(r.forge(0, "open 4 --print").out, signIn), true)
	same(r, paths.take()[0].Args, 4)
	same(r, strings.HasPrefix(r.forge(0, "open").says("cannot start a browser").out, signIn), true)
	same(r, paths.take()[0].Args, 0)
	r.forge(exitUsage, "open 0").says("is not the number")
}

func (r *rig) freeAddress() string {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	r.must(err)
	r.must(listener.Close())
	return listener.Addr().String()
}

func TestReviewShowsAnItemAndRecordsWhatWasShown(t *testing.T) {
	r := newRig(t)
	pull := r.pull(api.Unreviewed)
	examines, shows := answer(r, api.Examine, pull), answer(r, api.Show, wire.None{})
	got := r.forge(0, "review 4").says("forge review 4 --approve")
	if !strings.Contains(got.out, "PR #4: Fix it") || !strings.Contains(got.out, "Add nothing") {
		t.Errorf("printed %s", got.out)
	}
	same(r, examines.one(), 4)
	same(r, shows.one(), api.ShowRequest{ID: 4, Content: pull.Content()})
}

func TestReviewSendsOneVerdict(t *testing.T) {
	r := newRig(t)
	verdicts := answer(r, api.Judge, r.pull(api.Approved).Item)
	r.forge(exitUsage, "review 4 -a -r")
	r.forge(exitUsage, "review 4 -m why").says("-m needs to go with a decision")
	r.forge(exitUsage, "review 4 -c").says("a comment needs its text")
	verdicts.none()
	r.forge(0, "review 4 -a").says("approved PR #4")
	same(r, verdicts.one(), api.VerdictRequest{ID: 4, Kind: model.Approve})
	r.forge(0, "review 4 -c -m why").says("commented on PR #4")
	same(r, verdicts.one(), api.VerdictRequest{ID: 4, Kind: model.Comment, Message: "why"})
	verdicts = answer(r, api.Judge, r.pull(api.ChangesRequested).Item)
	r.forge(0, "review 4 -r -m why").says("PR #4: changes requested")
	same(r, verdicts.one(), api.VerdictRequest{ID: 4, Kind: model.RequestChanges, Message: "why"})
}

func TestCheckout(t *testing.T) {
	r := newRig(t)
	pull := r.pull(api.Unreviewed)
	answer(r, api.Examine, pull)
	r.forge(exitUsage, "checkout 4 --at abc").says("4 is a PR")
	r.forge(0, "checkout 4").prints("forge/4-fix-it").says("#4: unreviewed")
	same(r, r.git(r.repo, "rev-parse", "forge/4-fix-it"), pull.HeadID)
	r.forge(exitFailure, "checkout 4 -b main").says("forge overwrites nothing")

	session := api.Session{Name: "calm", Commit: r.head, Checkpoint: model.Saved{Head: pull.HeadID}}
	works := answer(r, api.Work, api.SessionWork{Session: session})
	r.forge(0, "checkout calm -b mine").prints("mine")
	same(r, works.one(), api.WorkRequest{Session: "calm", Save: true})
	same(r, r.git(r.repo, "rev-parse", "mine"), pull.HeadID)
	r.forge(exitFailure, "checkout calm --at abc").says(`no checkpoint "abc"`)
	same(r, works.one(), api.WorkRequest{Session: "calm"})
}

// The repository has no remote, so an item that passes the gate goes no further than the search for one.
func TestPromoteNeedsAnApprovalOrAYes(t *testing.T) {
	const passed = "remote"
	r := newRig(t)
	answer(r, api.Examine, r.pull(api.Unreviewed))
	r.forge(exitFailure, "promote 4").says("#4 is not approved")
	r.forge(exitFailure, "promote 4 --yes").says(passed)
	r.forge(exitFailure, "promote-pr 4 --dry-run").says(passed)
	r.forge(exitFailure, "promote-issue 4 --yes").says("#4 is a PR")
	answer(r, api.Examine, r.pull(api.Approved))
	r.forge(exitFailure, "promote 4").says(passed)
	answer(r, api.Examine, r.pull(api.ChangesRequested))
	r.forge(exitFailure, "promote 4 --yes --json").hasJSON(`{"number": 4, "status": "skipped"}`).says("#4 is held back")
}

func TestPromoteWithNothingLeftToDo(t *testing.T) {
	r := newRig(t)
	answer(r, api.List, nil)
	r.forge(0, "promote --json").prints("[]").says("nothing to promote")
	pull := r.pull(api.Approved)
	pull.Review.Promotion = &model.Promotion{Content: pull.Content(), Published: true, Concluded: true, URL: "url"}
	answer(r, api.Examine, pull)
	for _, flag := range []string{"--branch=b", "--allow-secrets", "--allow-workflows"} {
		r.forge(exitUsage, "promote", flag).says("are for one item")
		r.forge(0, "promote 4", flag).prints("url")
	}
	r.forge(0, "promote 4 --json").hasJSON(`{"status": "already promoted", "url": "url"}`)
}
