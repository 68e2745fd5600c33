package promote

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github/fakegithub"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace/repotest"
)

// outsideWorld has a PR on GitHub by author, from the branch topic of a repository, and the forge's PR on top of that.
func outsideWorld(t *testing.T, author string, fromFork bool) (w *world, head repotest.Dir) {
	w = newWorld(t)
	headRepo := w.name
	if fromFork {
		headRepo = author + strings.TrimPrefix(w.name, "o")
		repotest.Check(t, hub.AddRepo(fakegithub.Repo{Name: headRepo, ForkOf: w.name}))
	}
	head = repotest.Dir{T: t, Path: hub.RepoDir(headRepo)}
	head.Sh("git branch topic main")
	w.colleague.Sh(`git remote set-url origin "$1"`, head.Path)
	w.colleaguePushes("topic", "theirs")
	repotest.Check(t, hub.Seed(w.name, fakegithub.Item{
		Pull: true, Title: "Their title", Body: "Their text", Author: author, HeadRepo: headRepo, Head: "topic", Base: "main",
	}))
	w.agent.Sh(`git remote set-url origin "$1"; git pull -q origin topic; git branch -f base`, head.Path)
	commits(w.agent, "one")
	w.details.Base, w.details.LocalBase = "github/pr-1", "github/pr-1"
	w.details.Review.Onto = &model.OutsidePull{Origin: model.Origin{Host: "github.com", Repo: w.name, Number: 1}, HeadRepo: headRepo, Branch: "topic"}
	return w, head
}

func TestAnOutsidePRIsOnlyEverFastForwarded(t *testing.T) {
	w, fork := outsideWorld(t, "alice", true)
	agreed, before := Options{Branch: "topic"}, fmt.Sprint(hub.Items(w.name))
	w.promotes(Options{DryRun: true}, "to the branch topic of alice/", "as a fast-forward", "alice's PR", "need --branch topic")
	w.refuses(Options{Yes: true}, "pushes to topic of alice/", "alice's PR", "--branch topic")
	w.refuses(Options{Branch: "main"}, "is on the branch topic")
	w.refuses(Options{Branch: "topic", Draft: true}, "only adds commits")
	first := w.promotes(agreed)
	w.equal("the result", fmt.Sprint(first.Status, " ", first.URL), "updated https://github.com/"+w.name+"/pull/1")

	w.agent.Sh("git commit -q --amend -m Reworded")
	w.refuses(agreed, "forge replaces no branch but its own", "`forge auto 1`")
	w.agent.Sh("git reset -q --hard " + first.HeadSHA)
	commits(w.agent, "two")
	w.colleaguePushes("topic", "later")
	w.refuses(agreed, "has commits that #1 lacks", "`forge auto 1`")
	w.agent.Sh("git pull -q --rebase origin topic")
	w.promotes(agreed)
	fork.Expect("git log --format=%s topic", "two", "later", "one", "theirs", "First")
	w.github.Expect("git branch", "* main")
	w.equal("the PRs", fmt.Sprint(hub.Items(w.name)), before)
}

func TestAnOutsidePRThatChangedIsLeftAlone(t *testing.T) {
	w, _ := outsideWorld(t, fakegithub.Login, false)
	options, tip := Options{Yes: true, AllowNew: true}, w.github.Sh("git rev-parse topic")
	w.github.Sh("git branch -f topic main")
	w.refuses(options, "force-pushed topic", "forge checkout 1")
	w.github.Sh("git branch -D topic")
	w.refuses(options, "was deleted")
	w.github.Sh("git branch topic " + tip)
	w.onGitHub(func(item *fakegithub.Item) { item.Closed = true })
	w.refuses(options, "has been closed", "Reopen it")
	w.onGitHub(func(item *fakegithub.Item) { item.Closed = false })
	repotest.Check(t, hub.ChangeRepo(w.name, func(repo *fakegithub.Repo) { repo.ReadOnly = true }))
	w.refuses(options, "may not push")
	repotest.Check(t, hub.ChangeRepo(w.name, func(repo *fakegithub.Repo) { repo.ReadOnly, repo.DefaultBranch = false, "topic" }))
	w.refuses(options, "--branch topic")
	repotest.Check(t, hub.ChangeRepo(w.name, func(repo *fakegithub.Repo) { repo.DefaultBranch = "main" }))
	w.github.Expect("git rev-parse topic", tip)
	w.github.Expect("git rev-parse topic", w.promotes(options).HeadSHA)
}

func TestARecordCannotAimThePushAtAnotherBranch(t *testing.T) {
	w, _ := outsideWorld(t, fakegithub.Login, false)
	truth := *w.details.Review.Onto
	for cause, falsify := range map[string]func(*model.OutsidePull){
		`branch "main" of`:       func(onto *model.OutsidePull) { onto.Branch = "main" },
		`of "else/where"`:        func(onto *model.OutsidePull) { onto.HeadRepo = "else/where" },
		"and the destination is": func(onto *model.OutsidePull) { onto.Repo = "else/where" },
		"is for https://other.":  func(onto *model.OutsidePull) { onto.Host = "other.example" },
	} {
		falsify(w.details.Review.Onto)
		w.refuses(Options{Yes: true, Branch: w.details.Review.Onto.Branch}, cause)
		*w.details.Review.Onto = truth
	}

	// A server also keeps the journal, and could name any open PR of the user's.
	w.details.Review.Promotion = &model.Promotion{Branch: "main", HeadRepo: "else/where"}
	for _, options := range []Options{{Yes: true}, {Branch: "topic"}} {
		run, p := w.newRun(options, io.Discard), &plan{Proposal: &proposal.Proposal{ItemDetails: w.details}}
		run.Link.Server = &control.Server{}
		repotest.Check(t, run.connect(t.Context()))
		repotest.Check(t, run.openOnto(t.Context(), p))
		w.equal("the target", p.journal.HeadRepo+" "+p.journal.Branch, w.name+" topic")
		if asks := len(run.hazards(p)) > 0; asks != options.Yes {
			t.Errorf("with %+v and a server, it asks: %t", options, asks)
		}
	}
}
