package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func approvalOf(commits ...string) model.Review {
	return model.Review{Verdict: &model.Verdict{
		Decision: model.Approve, On: pullAt(4, commits[0], "").Content(), Commits: commits, VoidedAt: time.Now(),
	}}
}

// since returns what a review shows before the whole diff.
func (f standInForge) since(review model.Review, head, base string) string {
	f.Helper()
	pull := pullAt(4, head, base)
	pull.Review = review
	answer(f.rig, api.Examine, pull)
	before, _, _ := strings.Cut(f.forge(0, "review 4").out, "\nThe whole diff")
	return before
}

func TestReviewBeginsWithWhatChangedSinceTheLastDecision(t *testing.T) {
	r := newRig(t)
	f := r.newForge("a", lines("1", "10"))
	first := f.on(r.head, "old", "seen\n")
	second := f.on(first, "new", "unseen\n")
	was := pullAt(4, first, "").Content()
	for name, review := range map[string]model.Review{
		"the approval":            approvalOf(first),
		"the request for changes": {Verdict: &model.Verdict{Decision: model.RequestChanges, On: was, Commits: []string{first}}},
		"the promotion":           {Promotion: &model.Promotion{Content: was, Published: true}},
	} {
		got := f.since(review, second, r.head)
		r.inOrder(got, "Changed since "+name, "+unseen")
		r.lacks(got, "+seen")
	}
	r.lacks(f.since(model.Review{}, second, r.head), "Changed since")
	r.inOrder(f.since(approvalOf(first), first, r.head), "changed back")
	r.inOrder(f.since(approvalOf(strings.Repeat("1", 40)), second, r.head), "no longer has commit 1111111111", "shows everything")
}

func TestReviewLeavesOutTheBaseButHidesNoChange(t *testing.T) {
	r := newRig(t)
	f := r.newForge("a", lines("1", "10"), "gone", "x\n", "bin", "\x00")
	first := f.on(r.head, "a", lines("agent", "10"))
	base := f.on(r.head, "a", lines("1", "user"), "theirs", "user\n")
	rebased := f.on(base, "a", lines("agent", "user"))
	for _, head := range []string{rebased, f.merge(rebased, first, base)} {
		got := f.since(approvalOf(first), head, base)
		r.inOrder(got, "is the same")
		r.lacks(got, "diff --git")
	}
	// A merge can add what neither side has, and undo what the base has done.
	got := f.since(approvalOf(first), f.merge(f.on(rebased, "slipped", "in\n", "theirs", ""), first, base), base)
	r.inOrder(got, "+in", "-user")
	r.lacks(got, "+agent", "+user")

	first = f.on(r.head, "a", lines("agent", "10"), "gone", "agent\n", "bin", "\x00agent")
	base = f.on(r.head, "a", lines("user", "10"), "gone", "", "bin", "\x00user")
	got = f.since(approvalOf(first), f.on(base, "a", lines("neither", "10"), "gone", "agent\n"), base)
	r.inOrder(got, "a conflicted with the base. The diff", "bin conflicted with the base, and the PR has dropped",
		"gone conflicted with the base, and the PR overrides", "-user", "-agent", "+neither")

	// With its base rewound, the PR holds a commit that the approved diff did not show.
	base = f.on(r.head, "theirs", "unseen\n")
	first = f.on(base, "old", "seen\n")
	got = f.since(approvalOf(first), f.on(first), r.head)
	r.inOrder(got, "+unseen")
	r.lacks(got, "+seen")
}

func TestReviewPutsWarningsFirstAndListsLast(t *testing.T) {
	r := newRig(t)
	f := r.newForge()
	pull := pullAt(4, f.on(r.head, "code", "line\n", "go.sum", "x\n"), r.head)
	pull.Body, pull.Comments = "Why", []guestapi.Remark{{Comment: guestapi.Comment{Author: "agent", Body: "Done"}}}
	pull.Review.Check = &model.Check{State: model.CheckFailed, Commit: pull.HeadID, Log: "the log"}
	pull.Review.Receipt = &model.Receipt{}
	answer(r, api.Examine, pull)
	r.inOrder(r.forge(0, "review 4").says("lockfile: 1").out,
		"the check has failed", "1 warning", "go.sum", "Why", "+line", "Changes: 2 files", "1 commit", "Done", "the log", "Receipt")

	var files []string
	for i := range 11 {
		files = append(files, fmt.Sprint("bin", i), "\x00")
	}
	answer(r, api.Examine, pullAt(4, f.on(pull.HeadID, files...), r.head))
	r.inOrder(r.forge(0, "review 4").out, "12 warnings", "binary: 11, lockfile: 1", "+line", "12 warnings", "bin10")
}

func TestOnlyTheUsersOwnCommitsAreMarkedAsTheirs(t *testing.T) {
	r := newRig(t)
	f := r.newForge()
	head := r.head
	var ids []string
	for _, subject := range []string{"Mine", "Rebased", "[from your sync] Forged"} {
		head = r.git(f.dir, "commit-tree", "-p", head, "-m", subject, head+"^{tree}")
		ids = append(ids, head)
	}
	pull := pullAt(4, head, r.head)
	pull.Review.Added = []model.Added{{ID: ids[0]}, {ID: ids[1], Reused: true}}
	answer(r, api.Examine, pull)
	r.inOrder(r.forge(0, "review 4").out, ids[0][:10]+" [from your sync] Mine", ids[1][:10]+" Rebased", ids[2][:10]+" │ [from")
}
