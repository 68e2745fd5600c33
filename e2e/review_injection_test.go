package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// injects stands for a flaw in Gitea: it puts markup in the page, where Gitea's scripts find it.
func (b reviewerTab) injects(markup string) {
	b.Helper()
	b.eval(fmt.Sprintf(`document.body.insertAdjacentHTML("afterbegin", %q);
		try { htmx.process(document.body) } catch {}; ""`, markup))
}

// hasNoError checks for the banner that Gitea shows when one of its scripts fails.
func (b reviewerTab) hasNoError() {
	b.Helper()
	equal(b, "the page's errors", b.eval(`document.querySelector(".js-global-error")?.innerText ?? ""`), "")
}

func TestThePageShowsAnAgentsFilesAsTextAndTakesAVerdictOnlyFromTheUser(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns(`git switch -qc files
		printf '* <b>Notes</b>\n#+INCLUDE: "/usr/share/forge/app.ini" src ini\n' > notes.org; mkdir docs; cp notes.org docs/README.org
		echo '{"asset": {"version": "2.0"}, "extensionsRequired": ["<b id=marker>x</b>"]}' > model.gltf
		git add .; git commit -qm Add; git push -q origin files
		gh pr create --title Files --body "$(printf '~~~mermaid\ngraph TD; drawn-->nowhere\n~~~\n')"`)
	b, pull := p.reviewerTab(), p.listed(1).URL
	files := strings.TrimSuffix(pull, "pulls/1") + "src/branch/files/"

	for _, path := range []string{"notes.org", "docs"} {
		text := b.open(files + path)
		contains(t, text, "* <b>Notes</b>", "#+INCLUDE")
		lacks(t, text, "INSTALL_LOCK")
	}
	contains(t, b.open(files+"model.gltf"), "extensionsRequired")
	b.open(files + "model.gltf?display=rendered")
	equal(t, "the viewer", b.eval(`document.querySelector("[data-render-name], #marker")?.outerHTML ?? ""`), "")
	b.hasNoError()
	contains(t, b.open(pull), "graph TD; drawn-->nowhere")
	b.hasNoError()

	b.open(pull + "/files")
	submit := pull + "/files/reviews/submit"
	comments := strings.Replace(pull, "pulls", "issues", 1) + "/comments"
	b.injects(`<p hx-trigger=load hx-post="` + comments + `" hx-vals='{"content": "a marker"}' hx-swap=none></p>`)
	b.injects(`<p hx-trigger=load hx-post="` + submit + `" hx-vals='{"type": "approve"}' hx-swap=none></p>`)
	token := b.eval("config.csrfToken")
	fields := `<input type=hidden name=type value=approve><input type=hidden name=_csrf value="` + token + `">`
	b.injects(`<a id=link class=link-action data-url="` + submit + `?type=approve">More</a>
		<form class=form-fetch-action method=post action="` + submit + `">` + fields + `<button id=fetching>More</button></form>
		<form method=post action="` + submit + `">` + fields + `<button id=plain>More</button></form>`)
	b.clicks("#link")
	b.awaits("did not come from the page's own form")
	contains(t, b.answers(false, func() { b.clicks("#fetching") }), "Approve #1")
	b.awaits("was not sent")
	b.clicks("#plain")
	b.awaits("Go to the inbox")
	b.awaits("does not count")
	p.refuses([]string{"promote", "1"}, "not approved")
	lacks(t, b.open(pull), "a marker", "approved this")

	b.open(pull + "/files")
	b.hasNoError()
	b.leaves(func() { b.decides("approve") })
	equal(t, "the basis", p.promotes("1").Basis, "approved")
}
