package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// deadEnds asks for every address that the page names, and lists those that lead nowhere. It skips those that it has tried.
// A write has no CSRF token, so one that reaches its route in the forge is answered with 400, and changes nothing.
const deadEnds = `(async () => {
	const tried = new Set(JSON.parse(sessionStorage.tried ?? "[]")), dead = [];
	const named = (selector, attribute, method) => [...document.querySelectorAll(selector)].map(e => [method, e.getAttribute(attribute)]);
	const writes = ["data-update-url", "data-target-update-url", "data-upload-url", "data-remove-url", "data-preview-url", "data-link", "hx-post"];
	const requests = [
		...named("a[href]:not(#readme .code-line-menu a)", "href", "HEAD"), ...named("img", "src", "HEAD"), ...named("[hx-get]", "hx-get", "HEAD"),
		...named("form[action]:not([method=post])", "action", "HEAD"), ...named(".pull [data-new-comment-url]", "data-new-comment-url", "HEAD"),
		...named("form[action][method=post]", "action", "POST"), ...named("[data-url]:not([role=menuitem])", "data-url", "POST"),
		...writes.flatMap(attribute => named("[" + attribute + "]", attribute, "POST")),
	];
	for (const [method, address] of requests) {
		const url = new URL(address, location.href), request = method + " " + url.origin + url.pathname;
		// The inbox and the panel are not Gitea's.
		if (tried.has(request) || url.pathname.startsWith("/-/forge/") || request == "HEAD " + location.origin + "/") continue;
		tried.add(request);
		const reply = await fetch(url, {method, body: method == "POST" ? new FormData() : undefined}).catch(() => ({status: "another site"}));
		if (reply.status != (method == "POST" ? 400 : 200)) dead.push(request + ": " + reply.status);
	}
	sessionStorage.tried = JSON.stringify([...tried]);
	return dead.join("\n");
})()`

func TestNoScreenOfThePageHasADeadEndOrAButtonThatMisleads(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	head := p.agentRuns("pr shown >/dev/null; gh issue create -t Asked -b Why >/dev/null; git rev-parse HEAD")
	p.approves("1")
	p.forgeAPI("reviewer")("/labels", `{"name": "soon", "color": "#336699"}`)
	b, pull := p.reviewerTab(), p.listed(1).URL
	repo := strings.TrimSuffix(pull, "/pulls/1")
	b.open(pull + "/files")
	b.commentsOnALine("On a line")

	for _, screen := range [][2]string{
		{"/pulls/1", "approved this as it then stood"}, {"/pulls/1/files", "On a line"}, {"/pulls/1/commits", "Add shown"},
		{"/pulls", "shown"}, {"/issues", "Asked"}, {"/issues/2", "Why"}, {"/issues/new", "Create Issue"}, {"/labels", "soon"},
		{"", "README.md"}, {"/src/branch/shown/shown.txt", "Blame"}, {"/blame/branch/shown/shown.txt", "Add shown"},
		{"/commits/branch/shown", "First commit"}, {"/commit/" + head, "shown.txt"}, {"/branches", "shown"},
		{"/compare/main...shown", "shown.txt"}, {"/search?q=hello", "README.md"},
	} {
		contains(t, b.open(repo+screen[0]), screen[1])
		b.hasNoError()
		b.pictures("screen" + strings.Split(screen[0], "?")[0])
		// Closed menus and dialogs count too.
		everything := b.eval(`(() => { const all = document.body.cloneNode(true); all.querySelectorAll("script").forEach(e => e.remove()); return document.title + all.textContent })()`)
		lacks(t, everything, "Sign Out", "Fork", "command line instructions", "Merge", "merge commit", "Update branch", "Watch", "Settings",
			"New Pull Request", "Add File", "Delete Branch", "Cherry-pick", "Milestone", "Assignee", "Due Date", "Reviewers", "1 approval", "Gitea")
		equal(t, "the dead ends of "+screen[0], b.eval(deadEnds), "")
	}

	posts := func(path string) string {
		return b.eval(fmt.Sprintf(`fetch(%q, {method: "POST", headers: {"X-Csrf-Token": config.csrfToken},
			body: new URLSearchParams({do: "merge", content: "From a script"})}).then(async r => r.status + " " + await r.text())`, path))
	}
	contains(t, posts(pull+"/merge"), "403 ", "forge promote")
	contains(t, posts("/user/logout"), "404 ", "no such page")
	contains(t, posts(repo+"/issues/1/comments"), "200 ")
	contains(t, b.open(pull), "From a script")
	equal(t, "the PR's state", p.listed(1).State, "open")
	contains(t, b.open(repo+"/fork"), "no such page", "inbox")
	b.pictures("no-such-page")
	contains(t, b.open(repo+"/pulls/99"), "nothing at this address", "forge list")
}
