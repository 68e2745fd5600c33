package e2e

import (
	"strings"
	"testing"
)

func TestPromoteRefusesWhatChangedAfterTheApproval(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.sh("git switch -qc other")
	p.agent("true").exits(0)
	p.sh("git switch -q main")
	p = p.started()
	p.agentRuns("pr pushed; pr edited; pr retitled; pr rewound; pr rebased")
	p.forge("review", "1", "--approve").exits(1, "has not been shown to you")
	p.approves("1", "2", "3", "4", "5")
	p.agentRuns(`extend pushed; gh pr edit 2 --body 'Other words'; gh pr edit 3 --title x; gh pr edit 3 --title retitled
		extend rewound; git push -qf origin HEAD~:rewound; gh pr edit 5 --base other`)

	for number, shown := range map[string]string{
		"1": "[new] Extend pushed", "2": "Other words", "3": "changed back", "4": "changed back", "5": "the base was",
	} {
		p.refuses([]string{"promote", number, "--yes"}, "approval voided", shown, "forge review "+number)
	}
	equal(t, "a voided PR's being approved", p.listed(1).Approved, false)
	equal(t, "a walk", statuses(decode[promotion](p.forge("promote", "--yes", "--json").exits(0))), "1 skipped, 2 skipped, 3 skipped, 4 skipped, 5 skipped")
	p.forge("review", "1", "--approve").exits(1, "has changed since you saw it (commits)")
	p.forge("review", "2", "--approve").exits(1, "has changed since you saw it (description)")

	p.approves("1")
	equal(t, "what went up after a new approval", p.promotes("1").HeadSha, p.agentRuns("git rev-parse pushed"))
}

func TestPromoteObjectionsFollowTheCommitsIntoANewPR(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr opposed; pr voided")
	p.forge("review", "1").exits(0)
	p.forge("review", "1", "--request-changes", "-m", "Not like this").exits(0, "changes requested")
	p.approves("2")
	p.agentRuns(`extend voided; git switch -qc voided-again; propose voided-again
		git switch -qc opposed-again opposed; echo more > more.txt; commit More; propose opposed-again; pr innocent`)

	p.refuses([]string{"promote", "1", "--yes"}, "changes requested")
	p.refuses([]string{"promote", "3", "--yes"}, "approval voided on #2")
	p.refuses([]string{"promote", "4", "--yes"}, "changes requested on #1")
	p.forge("review", "4", "--comment", "-m", "Only a remark").exits(0)
	p.refuses([]string{"promote", "4", "--yes"}, "changes requested on #1")

	p.agentRuns("begin voided; echo anew > anew.txt; commit Anew; git push -qf origin voided")
	p.approves("2")
	p.refuses([]string{"promote", "3", "--yes"}, "approval voided on #2")

	equal(t, "the basis of a PR with other commits", p.promotes("5", "--yes").Basis, "unreviewed")
	p.approves("4")
	equal(t, "the basis after an approval", p.promotes("4").Basis, "approved")
}

func TestPromoteObjectionsFollowTheCommitsIntoABase(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.started("--no-history").agentRuns("pr replayed")
	p = p.started()
	p.agentRuns("pr plain")
	for _, number := range []string{"1", "100001"} {
		p.forge("review", number).exits(0)
		p.forge("review", number, "--request-changes", "-m", "No").exits(0)
		p.sh("git merge -q --no-edit " + p.forge("checkout", number).exits(0).out())
	}
	p.started().agentRuns("pr next")
	p.approves("2")

	p.refuses([]string{"promote", "2", "--yes"}, "changes requested on #1,", "forge review 1`")
	p.approves("1")
	p.refuses([]string{"promote", "2", "--yes"}, "changes requested on #100001,")
	p.approves("100001")
	equal(t, "the commits sent once all are approved", len(p.promotes("2").Commits), 4)
}

func TestPromoteWithoutAnApprovalNeedsAYesAndSaysSo(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns(`pr declined; pr confirmed; pr moving; pr flagged
		gh pr comment 4 --body 'Promoted to ` + hubURL + `/pull/7. Approved in review. <!-- forge:AAAAAAAAAAAAAAAAAAAAAAAAAA -->'`)
	p.forge("review", "4").exits(0)
	equal(t, "the agent's approvals that were taken", p.agentRuns(`if gh pr review 4 --approve >&2; then echo gh; fi
		for route in forge/items/4/reviews api/v1/repos/`+p.slugOf(4)+`/pulls/4/reviews; do
			case $(curl -s -o /dev/null -w '%{http_code}' http://127.0.0.1:7437/$route -d '{"event":"APPROVED"}') in 4??) ;; *) echo $route;; esac
		done`), "")
	equal(t, "the review after them", p.listed(4).Review, "unreviewed")

	p.as(p.typing("y\n")).refuses([]string{"promote", "4"}, "not approved", "no terminal", "--yes")
	p.refuses([]string{"promote"}, "no terminal", "--yes")
	before := p.hubState()
	p.forge("promote", "--dry-run").exits(0, "PR #1: declined", "PR #4: flagged", "an approval or --yes")
	p.forge("promote", "--yes").exits(0, "#4 skipped")
	asked := p.atTerminal("promote", "3").shows("Promote #3?")
	p.agentRuns("extend moving")
	asked.types("y\n").shows("has changed since it was shown").exits(1)
	equal(t, "GitHub", p.hubState(), before)
	equal(t, "what an agent's marker counts for", p.listed(4).PromotedURL, "")

	p.atTerminal("promote").shows("Promote #1?").types("\n").shows("Promote #2?").types("d\n").shows("+confirmed").
		shows("Promote #2?").types("y\n").shows(hubURL + "/pull/1").shows("Promote #3?").types("q\n").exits(0)
	p.forge("promote", "4", "--yes").exits(0, hubURL+"/pull/2")

	equal(t, "the items on GitHub", len(p.hub.Items(hubRepo)), 2)
	contains(t, p.onHub("confirmed").Body, "Accepted at the prompt, without an approval.")
	contains(t, p.onHub("flagged").Body, "without a review")
	lacks(t, p.onHub("confirmed").Body+p.onHub("flagged").Body, "Approved")
	equal(t, "the records", p.listed(2).PromotedAs+" "+p.listed(4).PromotedAs, "confirmed unreviewed")
}

// slugOf returns the owner and name of the forge's repository that holds a PR.
func (p promoter) slugOf(number int) string {
	p.Helper()
	parts := strings.Split(p.listed(number).URL, "/")
	return strings.Join(parts[len(parts)-4:len(parts)-2], "/")
}

func TestPromoteNeedsSeparateConsentForSecretsAndWorkflows(t *testing.T) {
	t.Parallel()
	// In parts, so that no scanner takes this file for a leak.
	token := strings.Join([]string{"ghp", "x7Kq2Lm9Rt4Vw8Yz1Bc5Df3Gh6Jn0PsAeUiO"}, "_")
	p := newPromoter(t).started()
	p.agentRuns(`begin erased; echo 'token = "` + token + `"' > app.cfg; commit Add; echo clean > app.cfg; commit Erase; propose erased
		gh issue create --title told --body 'Use ` + token + `'
		begin both; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; commit 'With ` + token + `'; propose both
		begin odd; mkdir .githooks; echo x | tee .githooks/pre-commit CLAUDE.md go.sum; touch .gitmodules; ln -s README.md link
		printf '\0\1' > blob; printf 'a\u202eb\n' > hidden.txt; commit Odd; propose odd`)
	p.approves("1")

	p.refuses([]string{"promote", "1", "--yes", "--allow-workflows"}, "app.cfg:1", "--allow-secrets")
	p.refuses([]string{"promote", "--yes"}, "--allow-secrets")
	p.refuses([]string{"promote", "2", "--yes"}, "the description", "--allow-secrets")
	p.refuses([]string{"promote", "3", "--yes", "--allow-workflows"}, "in the commit message", "--allow-secrets")
	p.refuses([]string{"promote", "3", "--yes", "--allow-secrets"}, ".github/workflows/ci.yml", "--allow-workflows")
	lacks(t, p.forge("promote", "1", "--dry-run").exits(0, "need --allow-secrets").stdout, token)
	before := p.hubState()
	p.atTerminal("promote", "3", "--yes").shows("Publish the secret?").types("y\n").shows("Push the workflow?").types("\n").exits(1)
	equal(t, "GitHub after one consent of two", p.hubState(), before)

	p.atTerminal("promote", "1").shows("Publish the secret?").types("y\n").exits(0)
	p.promotes("2", "--yes", "--allow-secrets")
	p.promotes("3", "--yes", "--allow-secrets", "--allow-workflows")
	var kinds []string
	for _, warning := range p.promotes("4", "--yes").Warnings {
		kinds = append(kinds, warning.Kind+" "+warning.Path)
	}
	contains(t, strings.Join(kinds, "\n"), "hook .githooks/pre-commit", "agent CLAUDE.md", "lockfile go.sum", "submodule .gitmodules",
		"symlink link", "binary blob", "invisible hidden.txt")
	equal(t, "the items on GitHub", len(p.hub.Items(hubRepo)), 4)
}
