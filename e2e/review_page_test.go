package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"forge/pkg/workstation/github/fakegithub"
)

// reviewerTab is a browser that is signed in to the review pages.
type reviewerTab struct {
	tab
	promoter promoter
}

// answers runs act, answers the dialog that it opens, and returns the dialog's question.
func (b reviewerTab) answers(yes bool, act func()) string {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	dialogs, question := chromedp.Events(ctx, page.JavascriptDialogOpening), make(chan string, 1)
	go func() {
		defer close(question)
		for dialog, err := range dialogs {
			if err == nil {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: yes})
				question <- dialog.Message
			}
			return
		}
	}()
	act()
	return <-question
}

func (p promoter) reviewerTab() reviewerTab {
	p.Helper()
	b := reviewerTab{p.browser(), p}
	b.open(p.forge("open", "--print").exits(0).out())
	return b
}

// clicks presses the mouse on an element, once that can be seen.
func (b reviewerTab) clicks(selector string) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		b.Fatalf("cannot click %s: %v. The page has:\n%s", selector, err,
			b.eval(`[location.href, ...[...document.querySelectorAll("form button")].map(e => e.outerHTML.slice(0, 160))].join("\n")`))
	}
}

// awaits waits for the page's text, which a click may be replacing.
func (b reviewerTab) awaits(phrase string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		if strings.Contains(text, phrase) {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("the page never said %q (%v):\n%s", phrase, err, text)
		}
	}
}

// leaves waits until act has replaced the page with another.
func (b reviewerTab) leaves(act func()) {
	b.Helper()
	b.eval(`window.former = "yes"`)
	act()
	eventually(b, "another page loaded", func() bool {
		loaded, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.former && document.readyState == "complete"`))
		return err == nil && loaded
	})
	contains(b, b.eval("document.body.innerText"), "Conversation")
}

// reads opens a PR's conversation, then its diff.
func (b reviewerTab) reads(number int) {
	b.Helper()
	url := b.promoter.listed(number).URL
	b.open(url)
	b.open(url + "/files")
}

// commentsOnALine starts a review with a comment on the first line of the diff.
func (b reviewerTab) commentsOnALine(text string) {
	b.Helper()
	b.eval(`document.querySelector(".add-code-comment-right").click(); ""`)
	b.clicks(".conversation-holder textarea")
	b.eval(fmt.Sprintf(`document.querySelector(".conversation-holder textarea").value = %q`, text))
	b.clicks(`.conversation-holder button[name="pending_review"]`)
	b.awaits("Pending")
}

// decides submits the review form. verdict is approve or reject.
func (b reviewerTab) decides(verdict string) {
	b.Helper()
	b.clicks(".js-btn-review")
	b.clicks(".review-box-panel textarea")
	b.eval(`document.querySelector(".review-box-panel textarea").value = "From the page"`)
	question := b.answers(true, func() { b.clicks(fmt.Sprintf(`.review-box-panel button[value=%q]`, verdict)) })
	contains(b, question, map[string]string{"approve": "Approve #", "reject": "Request changes to #"}[verdict])
}

// turns closes or reopens the first PR.
func (b reviewerTab) turns(state string) {
	b.Helper()
	b.open(b.promoter.listed(1).URL)
	b.leaves(func() { b.clicks("#status-button") })
	equal(b, "the PR's state", b.promoter.listed(1).State, state)
}

// merges does what the page's Merge button did in the first release.
func (p promoter) merges(number int) {
	p.Helper()
	// Gitea merges only what it has tried to, and a look at the PR sets that off.
	eventually(p, "the PR can be merged", func() bool {
		return p.agentRuns(fmt.Sprintf("gh pr view %d --json mergeable -q .mergeable", number)) == "MERGEABLE"
	})
	p.forgeAPI("reviewer")(fmt.Sprintf("/pulls/%d/merge", number), `{"Do": "merge"}`)
	equal(p, "the PR's state", p.listed(number).State, "merged")
}

// onUpdate gives a fault to every update on GitHub.
func (p promoter) onUpdate(fault fakegithub.Fault) {
	p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
		if r.Method == http.MethodPatch {
			return fault
		}
		return fakegithub.Fault{}
	})
}

func TestReviewInTheBrowserCountsOnlyForWhatWasShown(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr opposed; pr moving")
	b := p.reviewerTab()

	b.open(p.listed(1).URL)
	p.forge("review", "1", "--approve").exits(1, "have not seen the diff")
	b.open(p.listed(1).URL + "/files")
	b.commentsOnALine("On a line")
	lacks(t, p.agentRuns("gh pr view 1 --comments"), "On a line")
	b.leaves(func() { b.decides("reject") })
	contains(t, p.agentRuns("gh pr view 1 --comments"), "From the page", "opposed.txt:1: On a line")
	p.refuses([]string{"promote", "1", "--yes"}, "changes requested")

	b.open(p.listed(2).URL + "/files")
	p.agentRuns("extend moving")
	b.decides("approve")
	b.awaits("has changed since you saw it (commits), so this verdict does not count")
	b.open(p.listed(2).URL + "/files")
	p.agentRuns("gh pr edit 2 --body 'Other words'")
	b.decides("approve")
	b.awaits("has changed since you saw it (description)")
	p.refuses([]string{"promote", "2"}, "not approved")

	b.reads(2)
	b.leaves(func() { b.decides("approve") })
	sent := p.promotes("2")
	equal(t, "the basis", sent.Basis, "approved")
	equal(t, "the branch on GitHub", p.hubGit("rev-parse", sent.Branch), p.agentRuns("git rev-parse moving"))
	contains(t, b.open(p.listed(2).URL), "approved this as it then stood", "Promoted to "+sent.URL, "closed this pull request")
}

func TestPromoteFollowsAPRThatIsClosedOrReopenedInThePageOrWasMerged(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr grown; pr merged; pr pushed")
	b := p.reviewerTab()

	b.turns("closed")
	p.refuses([]string{"promote", "1", "--yes"}, "#1 is closed", "reopen")
	b.turns("open")
	first := p.promotes("1", "--yes")
	p.approves("1")
	p.sh("git push -q origin main:release")
	must(t, p.hub.ChangeItem(hubRepo, 1, func(item *fakegithub.Item) { item.Title, item.Body, item.Base = "Their title", "Their list", "release" }))

	b.turns("open")
	p.agentRuns("extend grown; gh pr edit 1 --body 'Now with more'")
	p.refuses([]string{"promote", "1", "--yes"}, "approval voided")
	p.approves("1")
	p.forge("promote", "1", "--dry-run", "--base", "main").exits(0, "replaces the base on GitHub, release, with main")
	p.refuses([]string{"promote", "1"}, "edited on GitHub", "--allow-drop")
	p.onUpdate(fakegithub.Fault{Status: http.StatusForbidden})
	lacks(t, p.forge("promote", "1", "--allow-drop").exits(1, "HTTP 403", "replaces the description", "Their list").stdout, "replaces the title")
	equal(t, "the basis after a failed update", p.listed(1).PromotedAs, "unreviewed")
	p.onUpdate(fakegithub.Fault{Drop: true})
	p.forge("promote", "1", "--allow-drop").exits(1, "again")
	contains(t, p.onHub("Their title").Body, "Now with more")
	p.hub.Inject(nil)
	second := p.promotes("1")
	equal(t, "the second promotion", second.Status+" "+second.URL, "updated "+first.URL)
	equal(t, "the branch on GitHub", p.hubGit("rev-parse", first.Branch), p.agentRuns("git rev-parse grown"))
	equal(t, "the basis and the base", p.listed(1).PromotedAs+" "+p.onHub("Their title").Base, "approved release")

	b.turns("open")
	p.agentRuns("extend grown")
	p.approves("1")
	p.colleaguePushes(first.Branch, "theirs.txt")
	p.refuses([]string{"promote", "1"}, "someone else has pushed", "forge auto 1")
	must(t, p.hub.ChangeItem(hubRepo, 1, func(item *fakegithub.Item) { item.Closed = true }))
	p.refuses([]string{"promote", "1"}, "has been closed", "--allow-new")
	p.forge("promote", "1", "--allow-new").exits(0, "no longer open", first.Branch+"-2", hubURL+"/pull/2")

	p.approves("2")
	head := p.listed(2).HeadSha
	p.merges(2)
	p.agentRuns("extend merged")
	merged := decode[promotion](p.forge("promote", "--yes", "--json").exits(0))[0]
	equal(t, "the merged PR's commits", fmt.Sprint(merged.Commits), "["+head+"]")
	equal(t, "its branch on GitHub", p.hubGit("rev-parse", p.onHub("merged").Head), head)

	p.approves("3")
	p.merges(3)
	p.sh("git push -q origin " + p.forge("checkout", "3").exits(0).out() + ":main")
	walk := p.forge("promote", "--yes", "--json").exits(0, "already has every commit", "Nothing is left to do")
	equal(t, "a walk after the user's own push", statuses(decode[promotion](walk)), "3 skipped")

	// The forge's main now has merges that the user's lacks.
	p.agent(proposing + "pr later").exits(0)
	p.approves("4")
	later := p.promotes("4")
	equal(t, "a later PR's base and commits", fmt.Sprint(later.Base, later.Commits), "main["+p.listed(4).HeadSha+"]")
}
