package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

const (
	reviewField  = ".review-box-panel textarea"
	commentField = "#comment-form textarea"
	lineField    = ".conversation-holder form:not(.comment-form) textarea"
)

// types enters text in a field with the keyboard.
func (b reviewerTab) types(field, text string) {
	b.Helper()
	b.clicks(field)
	must(b, chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.CSS(field), text)))
}

// holds waits until a field has the text.
func (b reviewerTab) holds(field, text string) {
	b.Helper()
	eventually(b, field+" has "+text, func() bool {
		return strings.Contains(b.eval(fmt.Sprintf(`document.querySelector(%q)?.value ?? ""`, field)), text)
	})
}

// continues opens the draft that the page offers with this text.
func (b reviewerTab) continues(text string) {
	b.Helper()
	b.awaits(text)
	b.eval(fmt.Sprintf(`[...document.querySelectorAll(".forge-drafts article")].find(e => e.innerText.includes(%q))
		.querySelector("button").click(); ""`, text))
}

// drafts lists the texts that the browser has stored.
func (b reviewerTab) drafts() string {
	b.Helper()
	return b.eval(`Object.keys(localStorage).filter(k => k.startsWith("forge-draft ")).map(k => JSON.parse(localStorage[k]).text).sort().join("|")`)
}

// blocks makes each request to an address fail, as to a forge that has stopped.
func (b reviewerTab) blocks(addresses ...string) {
	b.Helper()
	patterns := []*network.BlockPattern{}
	for _, address := range addresses {
		patterns = append(patterns, &network.BlockPattern{URLPattern: address, Block: true})
	}
	_, err := chromedp.Call(b.ctx, network.SetBlockedURLs, network.SetBlockedURLsParams{URLPatterns: patterns})
	must(b, err)
}

func TestTypedTextIsKeptUntilTheForgeHasTakenIt(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr typed; pr other")
	b, pull := p.reviewerTab(), p.listed(1).URL
	repo := strings.TrimSuffix(pull, "/pulls/1")

	b.open(pull)
	b.types(commentField, "A comment")
	b.clicks("forge-panel .revise summary")
	b.types("forge-panel textarea", "A word")
	b.open(pull + "/files")
	b.holds("forge-panel textarea", "A word")
	b.clicks("forge-panel textarea")
	b.eval(`document.activeElement.select(); String(document.execCommand("delete"))`)
	b.commentsOnALine("Pending one")
	b.clicks(".js-btn-review")
	b.types(reviewField, "My review")
	p.agentRuns("extend typed")
	b.answers(true, func() { b.clicks(`.review-box-panel button[value="approve"]`) })
	b.awaits("Reload")

	b.open(pull + "/files")
	b.eval(`document.querySelector('.add-code-comment-right[data-idx="2"]').click(); ""`)
	b.types(lineField, "On more")
	b.open(pull + "/files")
	b.continues("On more")
	b.holds(lineField, "On more")
	b.blocks(pull + "/files/reviews/comments")
	b.clicks(".btn-add-comment")
	b.awaits("Your text is kept")
	b.blocks()

	// Another line takes the number, and must not get the draft.
	p.agentRuns("git switch -q typed; printf 'new\nlines\n' > typed.txt; commit Replace; git push -q")
	eventually(t, "the diff has the push", func() bool { return strings.Contains(b.open(pull+"/files"), "lines") })
	b.awaits("Its place has changed")
	contains(t, b.eval(`document.querySelector(".forge-drafts").innerText`), "typed.txt:2", "On more")
	b.continues("My review")
	b.holds(reviewField, "My review")
	b.leaves(func() { b.answers(true, func() { b.clicks(`.review-box-panel button[value="approve"]`) }) })
	contains(t, p.agentRuns("gh pr view 1 --comments"), "My review", "Pending one")
	equal(t, "the drafts after the review", b.drafts(), "A comment|On more")

	// Markup on another PR's page cannot ask for this one's draft.
	b.open(p.listed(2).URL)
	const trap = `<form action="%s/issues/1/comments"><textarea id=trap name=content></textarea></form>`
	b.injects(fmt.Sprintf(trap, "/forge/"+path.Base(repo)))
	lacks(t, b.eval(`document.body.innerText + document.querySelector("#trap").value`), "A comment", "On more")

	b.open(pull)
	b.holds(commentField, "A comment")
	b.blocks(repo + "/issues/1/comments")
	b.clicks("#comment-button")
	b.awaits("Your text is kept")
	b.blocks()
	b.open(pull)
	b.holds(commentField, "A comment")
	b.leaves(func() { b.clicks("#comment-button") })
	contains(t, p.agentRuns("gh pr view 1 --comments"), "A comment")

	b.eval(`document.querySelector(".first .edit-content").click(); ""`)
	b.holds(".edit-content-zone textarea", "About typed")
	b.types(".edit-content-zone textarea", " edited")
	b.open(pull)
	b.continues("edited")
	b.holds(".edit-content-zone textarea", "edited")
	b.clicks(".edit-content-zone .primary[type=submit]")
	eventually(t, "the edit's draft is gone", func() bool { return b.drafts() == "On more" })
	contains(t, p.agentRuns("gh pr view 1"), "edited")

	// An edit does not undo what the agent has written since.
	b.eval(`document.querySelector(".first .edit-content").click(); ""`)
	b.types(".edit-content-zone textarea", " outrun")
	p.agentRuns("gh pr edit 1 --body Rewritten")
	b.open(pull)
	b.awaits("outrun")
	b.eval(`document.querySelector(".first .edit-content").click(); ""`)
	b.holds(".edit-content-zone textarea", "Rewritten")
	b.eval(`[...document.querySelectorAll(".forge-drafts article")].find(e => e.innerText.includes("outrun"))
		.querySelector("button:last-child").click(); ""`)

	// The oldest drafts make room.
	b.open(repo + "/issues/new")
	b.eval(`for (let i = 0; i < 300; i++) localStorage["forge-draft old " + i] = JSON.stringify({text: "old", files: [], time: i}); ""`)
	b.types("#issue_title", "Title")
	b.types("#new-issue textarea", "Body")
	b.open(repo + "/issues/new")
	b.holds("#issue_title", "Title")
	b.holds("#new-issue textarea", "Body")
	equal(t, "the stored drafts", b.drafts(), "Body|On more|Title"+strings.Repeat("|old", 197))

	// A second tab has a new issue of its own, and can take up the first one's.
	second := b.anotherTab()
	second.open(repo + "/issues/new")
	second.awaits("Not sent yet")
	second.types("#issue_title", "Second")
	contains(t, second.drafts(), "Body|On more|Second|Title|")
	equal(t, "the first tab's title", b.eval(`document.querySelector("#issue_title").value`), "Title")
	second.continues("Body")
	second.comesTo(`document.querySelector("#issue_title")?.value == "Title"`)
	second.awaits("Second")
	b.hasNoError()
}
