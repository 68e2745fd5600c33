package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"forge/pkg/workstation/github/fakegithub"
)

func TestPromoteSendsTheApprovedCommitAndTouchesNothingElse(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.sh(`git branch shared; git push -q origin main:shared main:forge/1-shared
		echo mine > mine.txt; git add .; git commit -qm 'Not published yet'; git tag -am Tag v1; git config push.followTags true`)
	p = p.started()
	head := p.agentRuns("pr shared >/dev/null; git rev-parse HEAD")
	old := p.hubGit("rev-parse", "main")
	p.armsHooks()

	p.staysUntouched(func() {
		p.forge("review", "1").exits(0, "PR #1: shared", "About shared", "Add shared", "+1 -0", "+shared", "--approve")
		p.forge("review", "1", "--approve").exits(0)
		hub, forge := p.hubState(), p.listed(1)
		p.forge("promote", "1", "--dry-run").exits(0, "2 commits that GitHub does not have", "[from the base, not this PR] Not published yet",
			"to the branch forge/1-shared-2", "open a PR into main of "+hubRepo, "nothing was written")
		equal(t, "GitHub after a dry run", p.hubState(), hub)
		equal(t, "the PR after a dry run", p.listed(1), forge)
		p.forge("promote", "1").exits(0, "Not published yet", hubURL+"/pull/1")
		p.forge("promote", "1").exits(0, "already on GitHub", hubURL+"/pull/1")
	})

	equal(t, "GitHub's refs", p.hubGit("for-each-ref", "--format=%(refname:short) %(objectname)"),
		fmt.Sprintf("forge/1-shared %s\nforge/1-shared-2 %s\nmain %[1]s\nshared %[1]s\npull/1/head %[2]s", old, head))
	pull := p.onHub("shared")
	equal(t, "its branches", pull.Head+" into "+pull.Base, "forge/1-shared-2 into main")
	contains(t, pull.Body, "About shared", "Approved in review.")
	listed := p.listed(1)
	equal(t, "the record", listed.State+" "+listed.PromotedAs+" "+listed.PromotedURL, "closed approved "+hubURL+"/pull/1")
	p.forge("review", "1").exits(0, "Promoted to "+hubURL+"/pull/1 at commit "+head)
	p.forge("promote", "--yes").exits(0, "nothing to promote")
}

func TestPromoteMakesTheTextSafeAndMapsNumbers(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	must(t, p.hub.Seed(hubRepo, fakegithub.Item{Title: "Unrelated"}, fakegithub.Item{Title: "Unrelated too"}))
	p.agentRuns(`link=$(gh issue create --title Sent --body 'Ask @someone'); gh issue create --title Kept --body Stays
		begin mend; echo mend > mend.txt; commit 'Mend it, closes #9'
		propose mend --body "Fixes #1. Fixes #2. Thanks @name. See $link/x <!-- forge:FAKE -->"
		pr wip --draft; pr plain`)
	p.approves("1", "3")

	p.refuses([]string{"promote-pr", "1"}, "is an issue", "forge promote 1")
	p.refuses([]string{"promote-issue", "3"}, "is a PR", "forge promote 3")
	issues := decode[promotion](p.forge("promote-issue", "--yes", "--json").exits(0))
	equal(t, "the walk of issues", statuses(issues), "1 promoted, 2 skipped")
	equal(t, "the issue's URL", issues[0].URL, hubURL+"/issues/3")
	lacks(t, p.onHub("Sent").Body, "@someone")

	p.forge("promote-pr", "--yes").exits(0, `"closes #9" will close that issue`, "#4 skipped: it is not approved")
	pull := p.onHub("mend")
	contains(t, pull.Body, "Fixes #3.")
	lacks(t, pull.Body, "#1", "#2", "@name", "localhost", "<!-- forge:FAKE")
	equal(t, "a plain PR's being a draft", pull.Draft, false)

	p.promotes("4", "--yes")
	equal(t, "the agent's draft's being a draft", p.onHub("wip").Draft, true)
	p.refuses([]string{"promote", "5", "--yes", "--branch", "main"}, "already has a branch main", "--branch")
	p.refuses([]string{"promote", "5", "--yes", "--branch", "main/below"}, "already has a branch main", "--branch")
	p.refuses([]string{"promote", "5", "--yes", "--branch", "forge"}, "already has a branch forge/", "--branch")
	p.refuses([]string{"promote", "5", "--yes", "--branch", "forge/3-mend"}, "which forge made for #3")
	p.refuses([]string{"promote", "5", "--yes", "--branch", "a..b"}, "not a valid branch name")
	sent := p.promotes("5", "--yes", "--draft", "--branch", "mine/x#1")
	equal(t, "the result", fmt.Sprint(sent.Kind, " ", sent.Repo, " ", sent.Branch, " ", sent.Base, " ", sent.Commits),
		fmt.Sprintf("pr %s mine/x#1 main [%s]", hubRepo, p.hubGit("rev-parse", "mine/x#1")))
	equal(t, "--draft's effect", p.onHub("plain").Draft, true)
}

func statuses(results []promotion) string {
	var parts []string
	for _, result := range results {
		parts = append(parts, fmt.Sprint(result.Number, " ", result.Status))
	}
	return strings.Join(parts, ", ")
}

func TestPromoteReportsAConflictAndSendsTheCommitsUnchanged(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr clash; pr clean; git switch -qc resumed clash; propose resumed")
	p.colleaguePushes("main", "clash.txt")

	p.staysUntouched(func() {
		p.forge("promote", "1", "--yes").exits(0, "1 commit that GitHub does not have", "conflicts with main")
		equal(t, "a clean PR's conflicts", p.promotes("2", "--yes").Conflicts, false)
	})
	equal(t, "the branch on GitHub", p.hubGit("rev-parse", "forge/1-clash"), p.listed(1).HeadSha)

	p.onCreation(fakegithub.Fault{Drop: true}, true)
	p.forge("promote", "3", "--yes").exits(1, "could not tell whether", "again")
	p.hub.Inject(nil)
	equal(t, "the conflicts that a rerun reports", p.promotes("3").Conflicts, true)
}

func TestPromoteFindsBadInputBeforeItsFirstWrite(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.refuses([]string{"promote", "1"}, "no PR or issue #1", "forge list")
	p.sh("git switch -qc topic")
	p = p.started()
	p.agentRuns("pr work; gh issue create --title Note --body Text")
	pull, issue := []string{"promote", "1", "--yes"}, []string{"promote", "2", "--yes"}
	setRepo := func(spec fakegithub.Repo) {
		spec.Name, spec.DefaultBranch = hubRepo, "main"
		must(t, p.hub.ChangeRepo(hubRepo, func(repo *fakegithub.Repo) { *repo = spec }))
	}

	p.refuses(append(pull, "--base", "topic"), "has no branch topic", "Push that branch", "--base")
	p.sh("git push -q origin topic")
	p.refuses([]string{"promote", "9"}, "no PR or issue #9", "forge list")
	p.forge("promote", "nine").exits(2, "not the number")
	p.forge("promote", "--allow-secrets").exits(2, "for one item")
	p.as(p.with("GH_CONFIG_DIR="+t.TempDir())).refuses(pull, "not logged in", "gh auth login")
	p.as(p.with("GH_TOKEN=expired")).refuses(pull, "does not accept gh's login", "gh auth login")
	p.as(p.with("FORGE_GITHUB_REPO=other/place")).refuses(pull, "other/place", hubRepo, "Unset FORGE_GITHUB_REPO")
	p.refuses(append(pull, "--remote", "nowhere"), `no remote "nowhere"`)
	setRepo(fakegithub.Repo{ReadOnly: true, IssuesDisabled: true})
	p.refuses(pull, "may not push", "fork")
	p.refuses(issue, "issues are disabled", "--enable-issues")
	setRepo(fakegithub.Repo{Archived: true})
	p.refuses(pull, "is archived", "unarchive")
	setRepo(fakegithub.Repo{})
	p.sh("git remote remove origin")
	p.refuses(pull, "no remote on GitHub", "FORGE_GITHUB_REPO")

	equal(t, "the PR's base", p.as(p.with("FORGE_GITHUB_OWNER=octocat")).promotes("1", "--yes").Base, "topic")
	p.sh("git remote add origin git@git.example.com:" + hubRepo + ".git")
	equal(t, "the issue's URL", p.promotes("2", "--yes").URL, "https://git.example.com/"+hubRepo+"/issues/2")
}

func TestPromoteFromAForkOpensThePRUpstream(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	must(t, p.hub.AddRepo(fakegithub.Repo{Name: "team/project", ForkOf: hubRepo, ReadOnly: true}))
	p.sh("git remote add upstream ssh://git@github.com/team/project.git; git remote set-url origin git@github.com:" + hubRepo + ".git")
	p = p.started()
	p.agentRuns("pr up; pr own")

	equal(t, "the PR's URL", p.promotes("1", "--yes").URL, "https://github.com/team/project/pull/1")
	equal(t, "the repository of its branch", p.hub.Items("team/project")[0].HeadRepo, hubRepo)
	equal(t, "the fork's branch", p.hubGit("rev-parse", "forge/1-up"), p.listed(1).HeadSha)
	equal(t, "the URL with --remote", p.promotes("2", "--yes", "--remote", "origin").URL, hubURL+"/pull/1")
}

func TestPromoteSeesEveryPageOfEveryList(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns(`for n in $(seq 120); do gh issue create --title "Issue $n" --body Text; gh issue comment 1 --body "Remark $n."; done`)

	equal(t, "the items listed", len(p.items()), 120)
	equal(t, "the comments shown", strings.Count(p.forge("review", "1").exits(0, "Remark 120.").stdout, "Remark "), 120)
	p.forge("review", "1", "--approve").exits(0)
	crowd := make([]fakegithub.Item, 120)
	p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
		if r.Method != http.MethodPost {
			return fakegithub.Fault{}
		}
		return fakegithub.Fault{Drop: true, After: func() { _ = p.hub.Seed(hubRepo, crowd...) }}
	})
	walked := decode[promotion](p.forge("promote", "--yes", "--json").exits(0))
	equal(t, "the items walked", len(walked), 120)
	equal(t, "the URL found on GitHub's second page", walked[0].URL, fmt.Sprintf("%s/issues/%d", hubURL, p.onHub("Issue 1").Number))
}

func TestPromoteUpdatesAnIssueUnlessItWasDeletedOnGitHub(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("gh issue create --title Note --body First")
	// An edit that overtakes a promotion keeps the issue open in the forge.
	promoteAndEdit := func(body string) promotion {
		t.Helper()
		p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
			if r.Method == http.MethodGet {
				return fakegithub.Fault{}
			}
			return fakegithub.Fault{After: func() { p.inside(p.running, "gh issue edit 1 --body "+body) }}
		})
		return p.promotes("1", "--yes")
	}

	promoteAndEdit("Second")
	lacks(t, p.onHub("Note").Body, "Second")
	equal(t, "the second promotion", promoteAndEdit("Third").Status, "updated")
	contains(t, p.onHub("Note").Body, "Second")
	p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
		if strings.HasSuffix(r.Path, "/issues/1") {
			return fakegithub.Fault{Status: http.StatusGone}
		}
		return fakegithub.Fault{}
	})
	p.forge("promote", "1", "--yes").exits(0, "no longer open", hubURL+"/issues/2")
}
