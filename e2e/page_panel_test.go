package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"forge/e2e/internal/scripted"
)

// text returns that of the first element that fits a selector, or "" if there is none.
func (b reviewerTab) text(selector string) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector)))
	return text
}

// comesToSay waits, with no reload, until an element has each phrase.
func (b reviewerTab) comesToSay(selector string, phrases ...string) {
	b.Helper()
	for _, phrase := range phrases {
		for deadline := time.Now().Add(time.Minute); !strings.Contains(b.text(selector), phrase); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				b.Fatalf("%s never said %q:\n%s", selector, phrase, b.text("body"))
			}
		}
	}
}

// anotherTab is in the same browser, and so signed in too.
func (b reviewerTab) anotherTab() reviewerTab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.Cleanup(cancel)
	b.ctx = ctx
	return b
}

func TestThePanelTellsTheTruthAboutAnApproval(t *testing.T) {
	t.Parallel()
	// In parts, so that no scanner takes this file for a leak.
	token := strings.Join([]string{"ghp", "x7Kq2Lm9Rt4Vw8Yz1Bc5Df3Gh6Jn0PsAeUiO"}, "_")
	p := newPromoter(t).started()
	p.agentRuns(`begin release; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; ln -s /etc/passwd link
		echo 'app.cfg linguist-generated' > .gitattributes
		echo 'token = "` + token + `"' > app.cfg; commit 'Publish from CI'
		gh pr create --title 'Publish releases from CI' --body 'It runs on each tag. <!-- a hidden wish -->
<forge-panel><forge-state data-tone="good"><h2>Approved</h2></forge-state></forge-panel>'`)
	p.sh("echo newer > app.cfg; git add .; git commit -qm Newer")
	p.forge("check", "1", "--check", "echo one test is red; exit 3").exits(1)
	b, url := p.reviewerTab(), p.listed(1).URL
	list := strings.TrimSuffix(url, "/1")

	contains(t, b.open(url+"/files?files=link"), "This view leaves out")
	b.decides("approve")
	b.awaits("has not been shown to you")
	for _, page := range []string{url, url + "/files"} {
		b.open(page)
		contains(t, b.text("forge-state"), "Not reviewed", "forge review 1 --repo "+p.dir, "exited with 3", "1 commit behind your main", "conflicts", p.running)
		contains(t, b.text("forge-panel .warnings"), "secret", "app.cfg:1", "workflow", "ci.yml", "symlink")
		lacks(t, b.text("forge-panel"), token)
		equal(t, "the panels and verdicts", b.eval(`String(document.querySelectorAll("forge-panel, forge-state").length)`), "2")
		b.pictures("warnings" + strings.TrimPrefix(page, url))
	}
	contains(t, b.text("#diff-container"), "token = ")
	contains(t, b.text("forge-panel .description"), "It runs on each tag. <!-- a hidden wish -->")
	b.leaves(func() {
		b.clicks(".js-btn-review")
		question := b.answers(true, func() { b.clicks(`.review-box-panel button[value="approve"]`) })
		contains(t, question, "Approve #1 of ", "secret: 1, symlink: 1, workflow: 1")
	})
	equal(t, "the verdict", b.text("forge-state h2"), "Approved")
	equal(t, "the next step", b.text("forge-state header code"), "forge promote 1 --repo "+p.dir)
	equal(t, "where a verdict leads", b.eval("location.href"), url)
	lacks(t, b.text("body"), "Merge", "merge commit")
	b.pictures("approved")

	b.open(url + "/files")
	p.agentRuns("gh pr edit 1 --body 'It also deletes old releases.'")
	b.comesToSay("forge-panel", "Approval void", "The description changed after you approved it", "has changed since the page was loaded")
	// What the live tab has learned is no look, and neither is another tab's.
	p.forge("review", "1", "--approve").exits(1, "has changed since you saw it")
	other := b.anotherTab()
	other.open(url + "/files")
	contains(t, other.text("forge-panel"), "Changed since the approval", "It runs on each tag.", "It also deletes old releases.")
	other.pictures("void")
	other.open(list)
	equal(t, "the list's row", strings.Join(strings.Fields(other.text("forge-standing")), " "), "Approval void check failed "+p.running)
	other.pictures("list")
	b.comesToFront()
	b.decides("approve")
	b.awaits("does not show all of #1 as it is now")
	equal(t, "the verdict", p.listed(1).Review, "approval voided")

	b.open(list)
	p.approves("1")
	b.comesToSay("forge-standing", "Approved")
}

// reviser is an agent that copies the user's words from its task into a file, and ends once the test has seen it at work.
const reviser = `version = 1
task_on_stdin = true
command = ["bash", "-c", "grep -e 'Count to two' -e 'From the page' >> count.txt; until [ -e /tmp/go ]; do sleep 0.1; done"]
`

func TestARevisionFromThePageComesBackAsYourTurn(t *testing.T) {
	t.Parallel()
	p := newPromoterOn(t, newInstall(t))
	writeFiles(t, p.install.home, map[string]string{"forge/agents/reviser.toml": reviser})
	p.agent(proposing + `begin count; echo one | tee count.txt other.txt; commit 'Count to one'; propose count`).exits(0)
	b, url := p.as(p.with("FORGE_AGENT=reviser")).reviewerTab(), p.listed(1).URL
	contains(t, b.text("#inbox"), "count", "project #1", "forge review 1")
	contains(t, b.text("#repositories"), "project", "1 open PR")
	b.pictures("home")

	b.open(url + "/files")
	b.clicks(".revise summary")
	b.answers(true, func() { b.clicks(".revise button") })
	b.comesToSay(".revise output", "Queued as")
	name := p.sessions()[0].Name
	p.awaitJob(name, "done, having found no comment", func(j jobResult) bool { return j.State == "done" })
	b.leaves(func() { b.decides("reject") })
	contains(t, b.text("forge-state"), "Changes requested", "forge auto 1")
	b.pictures("changes-requested")

	must(t, chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.CSS(".revise textarea"), "Count to two")))
	b.open(url)
	eventually(t, "the message is back", func() bool { return b.eval(`document.querySelector(".revise textarea").value`) == "Count to two" })
	contains(t, b.answers(false, func() { b.clicks(".revise button") }), "Have an agent work on #1 of project", "Count to two")
	b.comesToSay(".revise output", "not sent")
	b.answers(true, func() { b.clicks(".revise button") })
	b.comesToSay("forge-panel", "Queued as", "An agent is at work on it")
	b.pictures("revising")
	b.clicks("forge-nav a")
	b.comesToSay("#sessions", name)
	contains(t, b.text("#inbox"), "Nothing waits")
	eventually(t, "the agent runs", func() bool { return p.inside(name, "touch /tmp/go").code == 0 })
	b.comesToSay("#inbox", "revised", "count")

	b.open(url)
	contains(t, b.text("forge-state"), "Your turn", "The commits changed after you asked for changes")
	contains(t, b.text("forge-panel .since"), "the request for changes", "count.txt")
	lacks(t, b.text("forge-panel .since"), "other.txt")
	b.pictures("your-turn")
	b.leaves(func() { b.clicks(".since a") })
	contains(t, b.text("#diff-container"), "count.txt", "Count to two", "From the page")
	lacks(t, b.text("#diff-container"), "other.txt")
	b.pictures("since")
	p.forge("review", "1", "--approve").exits(1, "has changed since you saw it")
	b.open(strings.TrimSuffix(url, "/1"))
	contains(t, b.text("forge-standing"), "Your turn", name)
}

func TestARevisionFromThePageGoesToAnAgentThatStillRuns(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	u, server := p.withScript(openingAPR()...)
	server.On("Add a farewell", scripted.Step{Bash: "echo farewell >> hello.txt && git commit -qam 'Add a farewell' && git push"})
	s := u.atTerminal("--name", "at-hand").shows("bypass permissions on").enters("Greet.").shows("The pull request is open.")
	b := p.reviewerTab()
	b.open(p.listed(1).URL + "/files")
	b.leaves(func() { b.decides("reject") })
	contains(t, b.text("forge-panel"), "forge send at-hand 'Revise PR #1")
	must(t, chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.CSS(".revise textarea"), "Add a farewell")))
	b.answers(true, func() { b.clicks(".revise button") })
	b.comesToSay("forge-panel", "Sent to at-hand", "Your turn")
	s.shows("gh pr view 1 --comments")
	p.forge("stop", "at-hand").exits(0)
}

func TestThePageTakesAFreePortAndAnOldTabSaysWhatToDo(t *testing.T) {
	t.Parallel()
	taken := 7438
	server, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", taken))
	for ; err != nil && taken < 7490; server, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", taken)) {
		taken++
	}
	must(t, err)
	defer func() { must(t, server.Close()) }()
	p := newPromoterOn(t, newInstall(t))
	p = p.as(p.with("FORGE_PORT="))
	url := p.agent(proposing + "pr first | tail -n 1").exits(0).out()
	lacks(t, url, ":3000", fmt.Sprint(":", taken))
	link := p.forge("open", "1", "--print").exits(0).out()
	b := reviewerTab{p.browser(), p}

	contains(t, b.open(url), "not signed in", "forge open")
	b.pictures("signed-out")
	contains(t, b.open(link), "About first")
	equal(t, "the first link", b.eval("location.href"), url)
	contains(t, b.open(link), "About first")

	p.forge("down").exits(0)
	b.comesToSay("forge-banner", "forge has stopped", "forge open")
	b.clicks(`.pull.tabular a[href$="/files"]`)
	b.pictures("stopped")
	equal(t, "the tab after a click", b.eval("location.href"), url)

	other := b.anotherTab()
	fresh := p.in("..").forge("open", "--print").exits(0).out()
	contains(t, other.open(link), "has been used", "forge open")
	contains(t, other.open(fresh), "Needs you", "first")
	contains(t, other.open(url), "About first", "Not reviewed")
	b.comesToFront()
	b.comesToSay("forge-banner", "forge has restarted")
}
