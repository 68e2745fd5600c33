package github

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"forge/pkg/model"
	"forge/pkg/workstation/github/fakegithub"
)

const testMarker = "<!-- forge:test -->"

var content = Content{Title: "Title", Body: "Body " + testMarker, Base: "main"}

func TestPullFromAFork(t *testing.T) {
	for _, fork := range []string{"me/r", "o/r-fork"} {
		t.Run(fork, func(t *testing.T) {
			w := newClone(t)
			w.must(w.hub.AddRepo(fakegithub.Repo{Name: fork, ForkOf: "o/r"}))
			w.git("remote", "rename", "origin", "upstream")
			w.git("remote", "add", "origin", "git@github.com:"+fork+".git")
			w.git("push", "upstream", "main:release")
			dest, client, ctx := w.resolve(), w.connect(), t.Context()
			commit := w.commit("file", "ours")
			w.must(client.Check(ctx, dest, model.PullRequest))
			w.must(dest.Head.Push(ctx, w.repo, commit, "topic", ""))
			created, err := client.CreatePull(ctx, dest, "topic", content, true)
			if err != nil || created.URL != "https://github.com/o/r/pull/1" || !created.Open() || created.Base.Branch != "main" {
				t.Fatalf("created %+v, %v", created, err)
			}
			if pull := w.hub.Items("o/r")[0]; !pull.Draft || pull.HeadRepo != fork || pull.Head != "topic" {
				t.Errorf("GitHub has %+v", pull)
			}

			w.git("reset", "--hard", "HEAD^")
			w.commit("file", "theirs")
			w.git("push", "upstream", "main")
			if got, err := client.Get(ctx, home, model.PullRequest, 1); err != nil || got.Mergeable == nil || *got.Mergeable {
				t.Errorf("with a conflict, got %+v, %v", got, err)
			}
			_, err = client.Update(ctx, home, model.PullRequest, 1, Content{Title: "New", Base: "release"})
			w.must(err)
			if got, err := client.Get(ctx, home, model.PullRequest, 1); err != nil || got.Mergeable == nil || !*got.Mergeable || got.Title != "New" || got.Body == "" {
				t.Errorf("after the update, got %+v, %v", got, err)
			}
			w.must(w.hub.ChangeItem("o/r", 1, func(item *fakegithub.Item) { item.Merged = true }))
			if got, err := client.Get(ctx, home, model.PullRequest, 1); err != nil || got.Open() {
				t.Errorf("after the merge, got %+v, %v", got, err)
			}
		})
	}
}

func TestPullFromAForkThatWasRenamed(t *testing.T) {
	for _, renamed := range []string{"new-me/r", "o/r-fork"} {
		t.Run(renamed, func(t *testing.T) {
			w := newClone(t)
			w.must(w.hub.AddRepo(fakegithub.Repo{Name: "me/r", ForkOf: "o/r"}))
			w.git("remote", "rename", "origin", "upstream")
			w.git("remote", "add", "origin", "git@github.com:me/r.git")
			w.must(w.hub.RenameRepo("me/r", renamed))
			dest := w.resolve()
			w.must(dest.Head.Push(t.Context(), w.repo, w.commit("file", "ours"), "topic", ""))
			_, err := w.connect().CreatePull(t.Context(), dest, "topic", content, false)
			w.must(err)
			if pull := w.hub.Items("o/r")[0]; pull.HeadRepo != renamed {
				t.Errorf("GitHub has %+v", pull)
			}
		})
	}
}

func TestRefusalsHaveRemedies(t *testing.T) {
	w := newClone(t)
	w.commit("file", "two")
	w.git("push", "origin", "main:topic", "main:other", "main^:refs/heads/same", w.git("commit-tree", "-m", "root", "main^{tree}")+":refs/heads/unrelated")
	dest, client, ctx := w.resolve(), w.connect(), t.Context()
	_, err := client.CreatePull(ctx, dest, "topic", content, false)
	w.must(err)
	w.must(w.hub.ChangeRepo("o/r", func(r *fakegithub.Repo) { r.NoDrafts, r.IssuesDisabled = true, true }))
	for _, c := range []struct {
		branch  string
		content Content
		phrase  string
		class   error
	}{
		{"topic", content, "--branch", ErrPullExists},
		{"same", content, "already has", nil},
		{"missing", content, "still on GitHub", nil},
		{"unrelated", content, "--remote", nil},
		{"other", content, "without --draft", nil},
		{"other", Content{Title: "t", Base: "missing"}, "Push the base", nil},
		{"other", Content{Title: strings.Repeat("é", 257), Base: "main"}, "Shorten", nil},
		{"other", Content{Title: "t", Body: strings.Repeat("x", 65537), Base: "main"}, "Shorten", nil},
	} {
		_, err := client.CreatePull(ctx, dest, c.branch, c.content, true)
		w.wantProblem(err, c.phrase)
		if errors.Is(err, ErrUnknownOutcome) || c.class != nil && !errors.Is(err, c.class) {
			t.Errorf("%v has the wrong class", err)
		}
	}
	_, err = client.CreateIssue(ctx, home, content)
	w.wantProblem(err, "--enable-issues")
	if _, err := client.Get(ctx, home, model.Issue, 9); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown number gave %v", err)
	}
	w.failNext(fakegithub.Fault{Status: 403})
	_, err = client.Facts(ctx, home)
	w.wantProblem(err, "gh auth status")
}

func TestCheck(t *testing.T) {
	w := newWorld(t)
	for _, repo := range []fakegithub.Repo{
		{Name: "o/locked", ReadOnly: true}, {Name: "me/locked", ForkOf: "o/locked", IssuesDisabled: true}, {Name: "o/old", Archived: true},
	} {
		w.must(w.hub.AddRepo(repo))
	}
	client := w.connect()
	for _, c := range []struct {
		base, head string
		kind       model.ItemKind
		refusal    string
	}{
		{"o/locked", "me/locked", model.PullRequest, ""},
		{"o/locked", "o/locked", model.Issue, ""},
		{"o/locked", "o/locked", model.PullRequest, "octocat may not push"},
		{"me/locked", "me/locked", model.Issue, "--enable-issues"},
		{"o/old", "o/old", model.Issue, "archived"},
		{"o/locked", "o/r", model.Issue, "not a fork"},
		{"o/gone", "o/gone", model.PullRequest, "o/gone does not exist"},
	} {
		base, _ := parsePath(dotCom, c.base)
		head, _ := parsePath(dotCom, c.head)
		if err := client.Check(t.Context(), Destination{Base: Remote{Repo: base}, Head: Remote{Repo: head}}, c.kind); c.refusal != "" {
			w.wantProblem(err, c.refusal)
		} else if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestFindReadsEveryPageAndOnlyOwnItems(t *testing.T) {
	w := newWorld(t)
	old := w.now().AddDate(0, 0, -7)
	for _, pull := range []bool{false, true} {
		w.must(w.hub.Seed("o/r", fakegithub.Item{Pull: pull, Body: testMarker, Closed: true, Created: old}))
	}
	for _, pull := range []bool{false, true} {
		w.must(w.hub.Seed("o/r", slices.Repeat([]fakegithub.Item{{Pull: pull, Title: testMarker, Created: old}}, 250)...))
		w.must(w.hub.Seed("o/r", fakegithub.Item{Pull: pull, Body: testMarker, Author: "stranger"}))
	}
	client := w.connect()
	for kind, want := range map[model.ItemKind]int64{model.Issue: 1, model.PullRequest: 2} {
		// An hour late, as a fast clock would have it.
		for _, since := range []time.Time{{}, old.Add(time.Hour)} {
			if got, found, err := client.Find(t.Context(), home, kind, testMarker, since); err != nil || !found || got.Number != want {
				t.Errorf("%s since %v: got %d, %t, %v", kind, since, got.Number, found, err)
			}
		}
		before := len(w.hub.Requests())
		_, found, err := client.Find(t.Context(), home, kind, testMarker, w.now())
		if pages := len(w.hub.Requests()) - before; err != nil || found || pages != 1 {
			t.Errorf("%s since now: got %t, %v in %d pages", kind, found, err, pages)
		}
	}
}
