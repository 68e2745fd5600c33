package github

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/workstation/github/fakegithub"
)

func TestAPullsURLIsReadFromAnyOfItsPagesAndOnlyForAKnownHost(t *testing.T) {
	newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Int64Range(1, 1e8).Draw(t, "number")
		host := rapid.SampledFrom([]string{"github.com", "www.GitHub.com", "github.com.example.org", "example.org"}).Draw(t, "host")
		scheme := rapid.SampledFrom([]string{"", "https://", " HTTP://", "<https://"}).Draw(t, "scheme")
		tail := rapid.SampledFrom([]string{
			"", "/", "/files", "/files/1a..2b#diff-3cR4", "/checks?check_run_id=5", "#discussion_r6", "?w=1", ".diff", ">", "\r\n",
		}).Draw(t, "tail")
		text := fmt.Sprintf("%s%s/o-1/r.js/pull/%d%s", scheme, host, number, tail)
		repo, got, err := ParsePullURL(text)
		known := !strings.HasSuffix(host, ".org")
		if !IsPullURL(text) || known != (err == nil) || known && (got != number || repo != Repo{Host: dotCom, Owner: "o-1", Name: "r.js"}) {
			t.Fatalf("%q is %v, %d, %v", text, repo, got, err)
		}
	})
	for _, path := range []string{"o/r/issues/1", "o/r/pull/0", "o/r/pull/1x", "o/r/pull/new/topic", "o/r/pulls", "o/../pull/1", "o/r/pull/1 is red"} {
		if repo, number, err := ParsePullURL("https://github.com/" + path); err == nil {
			t.Errorf("%s is read as %s#%d", path, repo, number)
		}
	}
}

// withPull opens PR 1, from the branch topic, which adds the file new.
func withPull(t *testing.T) *world {
	t.Helper()
	w := newClone(t)
	w.git("switch", "-c", "topic")
	w.commit("new", "topic")
	w.git("push", "origin", "topic")
	_, err := w.hub.OpenPull("o/r", fakegithub.Item{Title: "A\u202eB", Body: "Why", Author: "ann", Head: "topic"})
	w.must(err)
	return w
}

func (w *world) readPull(number int64) Pull {
	w.Helper()
	pull, err := w.connect().ReadPull(w.Context(), home, number)
	w.must(err)
	return pull
}

func (w *world) wantHead(number int64, commit string) {
	w.Helper()
	w.git("fetch", "origin", fmt.Sprintf("refs/pull/%d/head", number))
	if fetched, read := w.git("rev-parse", "FETCH_HEAD"), w.readPull(number).HeadCommit; fetched != commit || read != commit {
		w.Errorf("git has the head at %s and the API at %s, want %s", fetched, read, commit)
	}
}

func TestAPullIsReadInEachStateAndItsHeadFollowsItsBranchWhileItIsOpen(t *testing.T) {
	w := withPull(t)
	got := w.readPull(1)
	want := Pull{
		Repo: home, Number: 1, URL: "https://github.com/o/r/pull/1", State: PullOpen, Author: "ann", Title: "A<U+202E>B", Body: "Why",
		HeadRepo: home, HeadBranch: "topic", HeadCommit: w.git("rev-parse", "HEAD"), BaseBranch: "main", Mergeable: got.Mergeable,
	}
	if got != want || got.Mergeable == nil || got.Conflicts() {
		t.Errorf("got %+v, want %+v", got, want)
	}
	second := w.commit("new", "second")
	w.git("push", "origin", "topic")
	w.wantHead(1, second)

	w.must(w.hub.ClosePull("o/r", 1))
	w.commit("new", "third")
	w.git("push", "origin", "topic")
	w.wantHead(1, second)
	_, err := w.hub.OpenPull("o/r", fakegithub.Item{Head: "topic"})
	w.must(err)
	w.must(w.hub.MergePull("o/r", 2))
	if closed, merged := w.readPull(1).State, w.readPull(2).State; closed != PullClosed || merged != PullMerged {
		t.Errorf("the states are %s and %s", closed, merged)
	}
	w.git("fetch", "origin", "main")
	w.git("merge-base", "--is-ancestor", "topic", "FETCH_HEAD")
}

func TestAConflictIsWaitedForButNotForEver(t *testing.T) {
	w := withPull(t)
	w.git("switch", "main")
	w.commit("new", "main")
	w.git("push", "origin", "main")
	for reads, known := range map[int]bool{attempts - 1: true, attempts: false} {
		w.must(w.hub.ChangeItem("o/r", 1, func(item *fakegithub.Item) { item.Undecided = reads }))
		if pull := w.readPull(1); pull.Conflicts() != known || (pull.Mergeable != nil) != known {
			t.Errorf("after %d undecided reads: %+v", reads, pull)
		}
	}
}

func TestAForksPullNamesItsRepositoryAndOpensOnlyItsBranchToMaintainers(t *testing.T) {
	w := withPull(t)
	w.must(w.hub.AddRepo(fakegithub.Repo{Name: "ann/r", ForkOf: "o/r", ReadOnly: true}))
	_, err := w.hub.OpenPull("o/r", fakegithub.Item{Author: "ann", HeadRepo: "ann/r", Head: "topic", MaintainersMayPush: true})
	w.must(err)
	if pull := w.readPull(2); pull.HeadRepo != (Repo{Host: dotCom, Owner: "ann", Name: "r"}) || !pull.MaintainersMayPush {
		t.Errorf("got %+v", pull)
	}
	second := w.commit("new", "second")
	w.git("push", "https://github.com/ann/r.git", "topic")
	w.wantHead(2, second)
	if w.repo.Run(t.Context(), "push", "https://github.com/ann/r.git", "topic:main") == nil {
		t.Error("another branch of the fork takes a push")
	}
}
