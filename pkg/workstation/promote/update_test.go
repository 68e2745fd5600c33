package promote

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/workstation/github/fakegithub"
	"forge/pkg/workstation/workspace/repotest"
)

const branch = "forge/1-work"

func TestAMoveLosesNobodysCommits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
		s := branchState{outside: flag("outside"), untouched: flag("untouched"), behind: flag("behind"), arrived: flag("arrived")}
		s.intact = s.untouched || flag("intact")
		got := s.move()
		if (got == replace) != (s.untouched && !s.outside && !s.behind) || (got == fastForward) != (s.intact && s.behind) {
			t.Fatalf("%+v gives %d", s, got)
		}
		if got == stay && (!s.arrived || s.untouched) {
			t.Fatalf("%+v leaves the branch without the commit", s)
		}
	})
}

func TestAnUpdateKeepsWhatOthersPushed(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	first := w.promotes(Options{})
	commits(w.agent, "two")
	w.promotes(Options{}, "as a fast-forward from "+first.HeadSHA[:10])

	w.colleaguePushes(branch, "theirs")
	commits(w.agent, "three")
	w.refuses(Options{AllowNew: true}, "someone else has pushed to "+branch, "`forge auto 1`")
	w.agent.Sh("git pull -q --no-rebase --no-edit origin " + branch)
	merged := w.promotes(Options{}, "as a fast-forward")

	w.colleaguePushes("main", "newer")
	w.agent.Sh("git fetch -q origin main:base; git reset -q --hard base")
	commits(w.agent, "one", "two", "three")
	w.promotes(Options{DryRun: true}, "This replaces "+merged.HeadSHA[:10], "[leaves the branch] theirs")
	w.colleaguePushes(branch, "late")
	w.refuses(Options{}, "someone else has pushed", "`forge auto 1`")
	w.github.Sh("git update-ref refs/heads/" + branch + " " + merged.HeadSHA)
	last := w.promotes(Options{})
	w.equal("the result", fmt.Sprint(last.Status, last.URL, last.Replaces), fmt.Sprint(Updated, first.URL, merged.HeadSHA))
	w.github.Expect("git log --format=%s "+branch, "three", "two", "one", "newer", "First")
}

func TestAPushThatOvertakesThePlanIsKept(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	first := w.promotes(Options{})
	theirs := w.colleaguePushes(branch, "theirs")
	w.github.Sh("git update-ref refs/heads/" + branch + " " + first.HeadSHA)
	w.agent.Sh("git commit -q --amend -m Reworded")
	w.onJournal = func() { w.github.Sh("git update-ref refs/heads/" + branch + " " + theirs) }
	w.fails(Options{}, "has just moved")
	w.github.Expect("git rev-parse "+branch, theirs)
}

func TestARerunLeavesWhatWasPushedOnTopOfItsOwnPush(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	w.promotes(Options{})
	w.details.Review.Promotion.Published = false
	theirs := w.colleaguePushes(branch, "theirs")
	w.promotes(Options{}, "push nothing")
	w.github.Expect("git rev-parse "+branch, theirs)
}

func TestAPRThatEndedOnGitHubNeedsAFlagForANewOne(t *testing.T) {
	for cause, end := range testenv.NamedRows(map[string]func(*world){
		"has been closed": func(w *world) { w.onGitHub(func(item *fakegithub.Item) { item.Closed = true }) },
		"has been merged": func(w *world) {
			w.github.Sh("git update-ref refs/heads/main " + branch)
			w.onGitHub(func(item *fakegithub.Item) { item.Merged = true })
		},
		// It is back at a commit that forge once pushed, and a fast-forward would undo that.
		"force-pushed": func(w *world) { w.github.Sh("git update-ref refs/heads/" + branch + " " + branch + "~") },
	}) {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t)
			for _, name := range []string{"one", "two"} {
				commits(w.agent, name)
				w.promotes(Options{AllowNew: true})
			}
			end(w)
			tip := w.github.Sh("git rev-parse " + branch)
			commits(w.agent, "three")
			w.refuses(Options{Yes: true}, cause, w.name+"/pull/1", "forge promote 1 --allow-new")
			w.refuses(Options{AllowNew: true, Branch: branch}, "which forge made for https://github.com/"+w.name+"/pull/1")
			made := w.promotes(Options{AllowNew: true}, "so this makes a new one", w.name+"/pull/2")
			w.github.Expect("git rev-parse "+branch+" "+branch+"-2", tip, made.ReviewedSHA)
			w.equal("the rerun's PR", w.promotes(Options{AllowNew: true}).URL, made.URL)
			repotest.Check(t, hub.ChangeItem(w.name, 2, func(item *fakegithub.Item) { item.Closed = true }))
			w.promotes(Options{}, "already on GitHub", made.URL)
			w.promotes(Options{AllowNew: true, DryRun: true}, "so this makes a new one")
		})
	}
}

func TestAnUpdateWritesOnlyTheTextThatChangedInTheForge(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	w.details.Title = "WIP: Work"
	w.promotes(Options{})
	// The first release kept no PublishedText.
	w.details.Review.Promotion.PublishedText = nil
	w.onGitHub(func(item *fakegithub.Item) { item.Title, item.Body = "Their title", "- [x] Tested\r\n"+item.Body })
	edited := hub.Items(w.name)[0].Body
	text := func() string { return hub.Items(w.name)[0].Title + "\n" + hub.Items(w.name)[0].Body }

	commits(w.agent, "two")
	w.details.Title = "Work"
	w.promotes(Options{})
	w.equal("the text", text(), "Their title\n"+edited)

	w.details.Title, w.details.Standing.State = "Better", api.Unreviewed
	w.refuses(Options{Yes: true}, "edited on GitHub", "--allow-drop")
	w.equal("the text", text(), "Their title\n"+edited)
	w.promotes(Options{Yes: true, AllowDrop: true}, "replaces the title", "Their title")
	w.equal("the text", text(), "Better\n"+strings.Replace(edited, model.ByApproval.Sentence(), model.ByFlag.Sentence(), 1))

	w.details.Body = "Other words"
	w.refuses(Options{Yes: true}, "edited on GitHub", "--allow-drop")
	w.promotes(Options{Yes: true, AllowDrop: true}, "replaces the description", "Tested")
	w.contains(text(), "Better\nOther words")

	// Text that nobody has edited needs no consent, whatever its line ends and its basis were.
	w.onGitHub(func(item *fakegithub.Item) { item.Body = strings.ReplaceAll(item.Body, "\n", "\r\n") })
	w.details.Title, w.details.Body, w.details.Standing.State = "Best", "Last words", api.Approved
	w.promotes(Options{})
	w.contains(text(), "Best\nLast words")
}

func TestABranchThatGitHubLacksGoesIntoTheDefaultBranch(t *testing.T) {
	w := newWorld(t)
	w.user.Sh("git switch -qc topic")
	commits(w.user, "mine")
	w.agent.Sh("git pull -q ../user topic; git branch -f base")
	commits(w.agent, "one")
	w.details.Base, w.details.LocalBase = "topic", "topic"
	w.promotes(Options{DryRun: true}, "has no branch topic, so the PR goes into main", "[from the base, not this PR] mine", "need --base main")
	w.refuses(Options{}, "your commits on it become part of the PR", "Push that branch first, or add --base main")
	w.refuses(Options{Base: "topic"}, "has no branch topic for the PR to go into")
	w.equal("the base", w.promotes(Options{Yes: true}).Base, "main")
	commits(w.agent, "two")
	w.equal("the base of an update", w.promotes(Options{}).Base, "main")
}

func TestABranchThatIsTakenIsSaidToBeWhoseItIs(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	w.github.Sh("git branch other main; git branch theirs main")
	w.details.Branches = []api.PromotedBranch{{ID: 7, Repo: w.name, Name: "other"}, {ID: 8, Repo: "else/where", Name: "theirs"}}
	w.refuses(Options{Branch: "other"}, "which forge made for #7", "forge auto 7")
	w.refuses(Options{Branch: "theirs"}, "commits that forge did not put there")
	w.promotes(Options{Branch: "free"})
}

// take brings a commit from GitHub into the PR, as `forge auto` does.
func (w *world) take(branch, subject string) {
	w.Helper()
	commit := inspect.Commit{ID: w.colleaguePushes(branch, subject)}
	commit.Parents = []string{w.agent.Sh(`git pull -q origin "$1"; git rev-parse HEAD~`, branch)}
	patch, err := inspect.PatchID(w.Context(), git.Runner{Dir: w.agent.Path}, commit)
	repotest.Check(w, err)
	w.details.Review.Added = append(w.details.Review.Added, model.Added{ID: commit.ID, Subject: subject, Patch: patch, FromGitHub: true})
}

func TestACommitThatWasTakenOffGitHubDoesNotComeBack(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	first := w.promotes(Options{})
	w.take(branch, "mistake")
	commits(w.agent, "two")
	w.promotes(Options{DryRun: true}, "as a fast-forward")
	w.github.Sh("git branch -f " + branch + " " + first.HeadSHA)
	w.refuses(Options{Yes: true}, "force-pushed", `took out "mistake"`, "forge auto 1 -m")
	w.agent.Sh("git rebase -q --onto HEAD~2 HEAD~")
	w.promotes(Options{})
	w.github.Expect("git log --format=%s "+branch, "two", "one", "First")
}

func TestDroppingSomeoneElsesCommitNeedsItsOwnConsent(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	w.promotes(Options{})
	w.take(branch, "theirs")
	commits(w.agent, "two")
	w.promotes(Options{})

	w.colleaguePushes("main", "newer")
	w.agent.Sh("git fetch -q origin main:base; git rebase -q base")
	w.promotes(Options{}, "This replaces")

	// The author and the subject are still there, and the change is not.
	w.agent.Sh("git reset -q --hard HEAD~; git rm -q theirs; git commit -q --amend --allow-empty --no-edit")
	w.promotes(Options{DryRun: true}, "need --allow-drop")
	w.refuses(Options{Yes: true}, `"theirs"`, "--allow-drop")
	w.promotes(Options{AllowDrop: true}, "This replaces")

	w.agent.Sh("git reset -q --hard HEAD~")
	w.promotes(Options{AllowDrop: true}, "[leaves the branch] theirs")
	w.agent.Sh("git commit -q --amend -m Reworded")
	w.promotes(Options{}, "This replaces")
}
