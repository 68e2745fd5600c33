package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"forge/pkg/workstation/github/fakegithub"
)

// ghStep is a script and all that it prints, on both streams, with "exit N" last if it fails. In prints, … stands for any text within a line.
type ghStep struct{ script, prints string }

// transcript runs steps in order, in one shell of the session.
func (p promoter) transcript(steps ...ghStep) {
	p.Helper()
	const gap = "\n=====\n"
	var script strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&script, "{ %s\n} 2>&1 || echo exit $?; printf %q\n", step.script, gap)
	}
	printed := strings.Split(p.inside(p.running, proposing+script.String()).exits(0).stdout, gap)
	for i, step := range steps {
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(step.prints), "…", ".*") + "$"
		if got := strings.TrimSpace(printed[i]); !regexp.MustCompile(pattern).MatchString(got) {
			p.Errorf("%s\nprinted:\n%s\nwant:\n%s", step.script, got, step.prints)
		}
	}
}

// forgeAPI returns a way to post to the repository's API as an account of the forge, from inside the forge's container.
func (p promoter) forgeAPI(account string) func(path, body string) {
	p.Helper()
	forge := p.forgeContainer(p.running)
	token := p.docker("exec", forge, "gitea", "--config", "/tmp/gitea/app.ini", "admin", "user", "generate-access-token", "--raw", "--username", account, "--token-name", rand.Text())
	repository := "http://127.0.0.1:3000/api/v1/repos/" + p.slugOf(1)
	return func(path, body string) {
		p.Helper()
		p.docker("exec", forge, "curl", "-fsS", "--noproxy", "*", "-H", "Authorization: token "+token[strings.LastIndex(token, "\n")+1:], "--json", body, repository+path)
	}
}

func TestGhWritesAndReadsAsAgentsExpect(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	me := "agent/" + p.running
	p.transcript(
		ghStep{"gh pr list; gh pr list --json number", "[]"},
		ghStep{"git switch -q main; gh pr create -t T -b B", "gh: main is the user's branch, …\nexit 1"},
		ghStep{"begin my-new_work; gh pr view", `gh: no pull requests found for branch "my-new_work". …` + "\nexit 1"},
		ghStep{"gh pr create --fill", "gh: my-new_work has no commits that main lacks. …\nexit 1"},
		ghStep{`mkdir sub; echo a > sub/a.txt; commit $'Add a\n\nWhy a.'; gh pr create -f --dry-run | tail -n +2`, "title:\tAdd a\ndraft:\tfalse\nbase:\tmain\nhead:\tmy-new_work\nbody:\nWhy a."},
		ghStep{"echo b > README.md; commit 'Change b'; gh pr create --fill-first -b '' --dry-run | sed -n '2p;6,$p'", "title:\tAdd a\nbody:"},
		ghStep{"gh pr create --fill-verbose -t Own --dry-run | sed -n '2p;7,$p'", "title:\tOwn\n- **Add a**\n  Why a.\n\n- **Change b**"},
		ghStep{"git ls-remote origin my-new_work", ""},
		ghStep{"cd sub; gh pr create -fd", "http://…/pulls/1"},
		ghStep{"gh pr create -t Again -b B", "forge: a PR for these branches is already open, as #1. …\nexit 1"},
		ghStep{"gh pr view", "title:\tmy new work\nstate:\tDRAFT\nauthor:\t" + me + "\nlabels:\t\nassignees:\t\nreviewers:\t\nprojects:\t\nmilestone:\t\nnumber:\t1\n" +
			"url:\thttp://…/pulls/1\nadditions:\t2\ndeletions:\t1\n--\n- **Add a**\n- **Change b**"},
		ghStep{`for s in 1 '#1' my-new_work forge:my-new_work "$(gh pr view --json url -q .url)/files"; do gh pr view "$s" --json number -q .number; done | xargs`, "1 1 1 1 1"},
		ghStep{"gh pr view --json files,changedFiles,isDraft,state,mergeable,closedAt,labels", `{"changedFiles":2,"closedAt":null,"files":[{"path":"README.md","additions":1,"deletions":1},` +
			`{"path":"sub/a.txt","additions":1,"deletions":0}],"isDraft":true,"labels":[],"mergeable":"MERGEABLE","state":"OPEN"}`},
		ghStep{`gh pr view --json commits,headRefOid -q '.commits[-1].oid == .headRefOid, (.commits[] | [.messageHeadline, .messageBody, .authors[0].name])'`,
			"true\n" + `["Add a","Why a.","Test User"]` + "\n" + `["Change b","","Test User"]`},
		ghStep{"gh pr diff | cmp - <(git diff main...); gh pr diff --name-only; gh pr diff -e '*.md' --color always | tail -1", "README.md\nsub/a.txt\n\x1b[32m+a\x1b[m"},
		ghStep{"cd ..; gh pr diff --patch > ~/p; begin copy; git am -q ~/p; git diff my-new_work; git log --format=%s -2", "Change b\nAdd a"},
		ghStep{`printf 'Line\r\n"two"' | gh pr edit 1 -t $'New\ttitle' -F -; gh pr view 1 --json title,body,isDraft`, "http://…/pulls/1\n" + `{"body":"Line\r\n\"two\"","isDraft":true,"title":"New\ttitle"}`},
		ghStep{"gh pr create -H copy -t Copy -b B", "forge: \"copy\" is not a branch that this session has pushed. …\nexit 1"},
		ghStep{"git push -q; git switch -q my-new_work; gh pr new -H copy -t Copy -F README.md", "http://…/pulls/2"},
		ghStep{"gh pr ls", "2\tCopy\tcopy\tOPEN\t20…Z\n1\tNew title\tmy-new_work\tDRAFT\t20…Z"},
		ghStep{`for f in -d --draft=false '-L 1' '-H my-new_work' '-B other' '-S two' '-A @me' '-A bob'; do gh pr list $f --json number -q 'map(.number)'; done | xargs`, "[1] [2] [2] [1] [] [1] [2,1] []"},
		ghStep{"gh pr list --json additions -q 'map(.additions)'", "[2,2]"},
		ghStep{"gh pr ready; gh pr ready; gh pr view --json isDraft,title", "✓ Pull request forge/…#1 is now ready for review\n! … is already ready for review\n" + `{"isDraft":false,"title":"New\ttitle"}`},
		ghStep{"gh pr close copy -c Superseded; gh pr close 2; gh pr list -s closed | cut -f1,4", "✓ Closed pull request …#2 (Copy)\n! … is already closed\n2\tCLOSED"},
		ghStep{"gh pr view 2 --json comments,commits,closedAt -q '.comments[].body, (.commits | length), .closedAt'; gh pr diff 2 --name-only", "Superseded\n2\n20…Z\nREADME.md\nsub/a.txt"},
		ghStep{"gh pr ready 2 --undo", "forge: a session edits and closes only open items …\nexit 1"},
		ghStep{"gh pr status -c", "Relevant pull requests in forge/…\n\nCurrent branch\n  #1  New title [my-new_work]\n  - Open - Review required - No merge conflicts\n\nCreated by you\n  #1  …\n…"},
		ghStep{"gh pr status --json number", `{"createdBy":[{"number":1}],"currentBranch":{"number":1},"needsReview":[]}`},

		ghStep{"gh issue create -t Bug -b Text; gh issue new -t Other -b ''; gh issue edit 3 4 -b Same", "…/issues/3\n…/issues/4\n…/issues/3\n…/issues/4"},
		ghStep{"gh issue comment 3 -b $'Seen\\e[2J'", "http://…/issues/3#issuecomment-…"},
		ghStep{"gh issue comment 3 -b ' '", "forge: a comment cannot be empty. …\nexit 1"},
		ghStep{"gh issue view 3", "title:\tBug\nstate:\tOPEN\nauthor:\t" + me + "\nlabels:\t\ncomments:\t1\nassignees:\t\nprojects:\t\nmilestone:\t\nnumber:\t3\n--\nSame\nAdd --comments to read 1 comment."},
		ghStep{"gh issue view 3 -c", "author:\tagent-…\nassociation:\tnone\nedited:\tfalse\nstatus:\tnone\n--\nSeen\\u001b[2J\n--"},
		ghStep{"gh issue close 4 -r 'not planned'; gh issue list -s all; gh issue view 4 --json comments -q .comments[].body",
			"✓ Closed issue …#4 (Other)\n4\tCLOSED\tOther\t\t20…Z\n3\tOPEN\tBug\t\t20…Z\nClosed as not planned."},
		ghStep{"gh pr view 3 || gh issue close 1 || gh issue view 9", "gh: #3 is no pull request. …\ngh: #1 is no issue. …\nforge: there is no such PR or issue. …\nexit 1"},
		ghStep{"gh repo view; gh repo view -b copy | tail -1; gh repo view --json defaultBranchRef", "name:\tforge/…\ndescription:\t…\n--\nhello\nb\n" + `{"defaultBranchRef":{"name":"main"}}`},
		ghStep{`gh issue list -R "$(gh repo view --json nameWithOwner -q .nameWithOwner)" --json number`, `[{"number":3}]`},
		ghStep{"gh auth status; gh auth status -h github.com", "forge.localhost\n  ✓ Logged in to forge.localhost account " + me + "\n…\ngh: …FORGE_GITHUB_TOKEN…\nexit 1"},
		ghStep{"gh issue view 3 -R " + hubRepo + " || gh issue view " + hubURL + "/issues/3", "forge: …FORGE_GITHUB_TOKEN…\nforge: …FORGE_GITHUB_TOKEN…\nexit 1"},
		// A sandbox that was started before an upgrade keeps its guest, which asks like this.
		ghStep{"curl -s http://127.0.0.1:7437/forge/items/3", `{"number":3,"kind":"issue","title":"Bug",…"comments":[{"author":"agent-…","body":"Seen…`},
	)
	p.atTerminal("shell", p.running, "--", "bash", "-c", "gh pr list; gh issue view 3; gh pr view --json number").
		shows("Showing 1 pull request").shows("ID TITLE BRANCH CREATED AT #1 New title my-new_work").shows("ago").
		shows("Open • " + me + " opened").shows(`Seen\u001b[2J`).shows(`{ "number": 1 }`).exits(0)

	p.sh("echo mine | tee README.md > mine.txt; git add .; git commit -qm Mine")
	other := p.started()
	const notOwn = "forge: a session edits and closes only open items that it created. …\nexit 1"
	other.transcript(
		ghStep{"gh pr edit 1 -t Stolen", notOwn}, ghStep{"gh pr ready 1 --undo", notOwn}, ghStep{"gh pr close 1 -c Gone", notOwn},
		ghStep{"gh issue edit 3 -b Stolen", notOwn}, ghStep{"gh issue close 3", notOwn},
		ghStep{"gh pr comment 1 -b Noted; gh pr list -A @me; gh pr view 1 --json title,state,isDraft,comments,mergeable -q '.comments |= map(.body)'",
			"…/pulls/1#issuecomment-…\n" + `{"comments":["Noted"],"isDraft":false,"mergeable":"CONFLICTING","state":"OPEN","title":"New\ttitle"}`},
	)
	// For a moment after each of these pushes, the forge still compares the PR with the old base.
	p.transcript(
		ghStep{"git fetch -q; git merge -q -X ours origin/main >/dev/null; git push -q; gh pr diff | cmp - <(git diff origin/main...)", ""},
		ghStep{"git reset -q --hard HEAD~; git push -qf; gh pr diff | cmp - <(git diff origin/main...)", ""},
		ghStep{"git rebase -q -X theirs origin/main; git push -qf; gh pr view --json changedFiles,commits -q '.commits |= length'", `{"changedFiles":2,"commits":2}`},
		ghStep{"git switch -q --orphan lone; touch x; commit X; git push -qf origin lone:my-new_work; gh pr diff 1", "forge: this PR shares no history with its base. …\nexit 1"},
	)
}

func TestGhShowsReviewsAndChecksThatOnlyOthersCanGive(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	head := p.agentRuns("pr work --draft >&2; git rev-parse HEAD")
	asForge := p.forgeAPI("forge")
	check := func(name, state string) {
		asForge("/statuses/"+head, fmt.Sprintf(`{"context":%q,"state":%q,"description":"Was %[2]s","target_url":"http://log.example/%[1]s"}`, name, state))
	}
	p.transcript(
		ghStep{`for route in forge/items/1/checks forge/items/1/statuses api/v1/repos/` + p.slugOf(1) + `/statuses/` + head + `; do
			curl -s -o /dev/null -w '%{http_code} ' http://127.0.0.1:7437/$route -d '{"context":"test","state":"success"}'; done`, "403 403 403"},
		ghStep{"gh pr checks", "gh: no checks reported on the 'work' branch. …\nexit 1"},
	)
	check("lint", "success")
	check("test", "pending")
	p.transcript(ghStep{"gh pr checks", "test\tpending\t0\thttp://log.example/test\tWas pending\nlint\tpass\t0\thttp://log.example/lint\tWas success\nexit 8"})
	watching := p.atTerminal("shell", p.running, "--", "gh", "pr", "checks", "--watch", "-i", "1").shows("Waiting for 1 check")
	check("test", "failure")
	watching.shows("1 failing").shows("X test Was failure").shows("✓ lint").exits(1)
	check("lint", "pending")
	p.transcript(ghStep{"gh pr checks --watch --fail-fast --json name,bucket,state", `[{"bucket":"fail","name":"test","state":"FAILURE"},{"bucket":"pending","name":"lint","state":"PENDING"}]`})
	check("lint", "success")
	check("test", "success")

	asForge("/labels", `{"name":"bug","color":"#ff0000"}`)
	asForge("/issues/1/labels", `{"labels":["bug"]}`)
	p.forgeAPI("reviewer")("/pulls/1/reviews", `{"event":"COMMENT","comments":[{"path":"work.txt","new_position":1,"body":"On a line"}]}`)
	p.forge("review", "1").exits(0)
	p.forge("review", "1", "--request-changes", "-m", "Add more").exits(0)
	const remark = "author:\treviewer\nassociation:\towner\nedited:\tfalse\nstatus:\t"
	p.transcript(
		ghStep{"gh pr checks | cut -f2; gh pr view --json statusCheckRollup -q '[.statusCheckRollup[].context] | sort'", "pass\npass\n" + `["lint","test"]`},
		ghStep{"gh pr view --comments", remark + "none\n--\nwork.txt:1: On a line\nThe line is on the new side…\"work\"\n--\n" + remark + "changes requested\n--\nAdd more\n--"},
		ghStep{"gh pr list -l bug --json reviewDecision,latestReviews,comments -q '.[] | .reviewDecision, .latestReviews[].body, (.comments[] | {path, line})'",
			"CHANGES_REQUESTED\nAdd more\n" + `{"line":1,"path":"work.txt"}`},
		ghStep{"extend work; gh pr checks", "gh: no checks reported …\nexit 1"},
	)

	// A draft goes to GitHub as one, so an approval does not carry over to the same PR made ready.
	p.approves("1")
	p.forge("promote", "1", "--dry-run").exits(0, "open a draft PR into main of "+hubRepo+": work\n")
	p.transcript(
		ghStep{"gh pr edit -t work >/dev/null; gh pr view --json reviewDecision,isDraft", `{"isDraft":true,"reviewDecision":"APPROVED"}`},
		ghStep{"gh pr ready; gh pr view --json reviewDecision", "! #1 was approved as it stood, …\n✓ …\n" + `{"reviewDecision":"REVIEW_REQUIRED"}`},
	)
	p.refuses([]string{"promote", "1", "--yes"}, "approval voided")
	p.approves("1")
	p.promotes("1")
	equal(t, "that it is a draft on GitHub", p.onHub("work").Draft, false)
}

func TestGhClosingCountsAsAPost(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("FORGE_MAX_POSTS=4")
	u.agent(`gh issue create -t One -b B; gh issue create -t Two -b B; gh issue close 1 -c Done; gh issue close 2 || true; sleep 600`, "--plan").exits(124, "limit of 4")
	items := u.items()
	equal(t, "the states", [2]string{items[0].State, items[1].State}, [2]string{"open", "closed"})
}

// withHubBehindProxy lets the gateway reach the stand-in by any name below example.com.
func (p promoter) withHubBehindProxy() promoter {
	p.Helper()
	api := httptest.NewTLSServer(p.hub)
	p.Cleanup(api.Close)
	return p.as(p.trusting(api).behindProxy(api))
}

func TestGhReadsGitHubThroughTheGateway(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).withHubBehindProxy()
	p.sh("git switch -qc topic; echo x > x.txt; git add .; git commit -qm 'Add x'; git push -q origin topic; git switch -q main")
	p.sh("git remote set-url origin git@git.example.com:" + hubRepo + ".git")
	must(t, p.hub.Seed(hubRepo,
		fakegithub.Item{Title: "Crash", Body: "It stops", Author: "ann", Labels: []string{"bug"}, Remarks: []fakegithub.Remark{{Author: "bob", Body: "Me too"}}},
		fakegithub.Item{
			Pull: true, Title: "Fix", Head: "topic", Base: "main", Checks: []fakegithub.Check{{Name: "ci", State: "failure", Run: true}, {Name: "cla", State: "success"}},
			Remarks: []fakegithub.Remark{
				{Author: "bob", Review: "CHANGES_REQUESTED", Body: "Not yet"}, {Author: "bob", Path: "x.txt", Line: 1, Body: "Why x"}, {Author: "ann", Body: "Thanks"},
				{Author: "cy", Review: "PENDING", Body: "Unsent"}, {Author: "cy", Path: "x.txt", Line: 1, Body: "Unsent"},
			},
		},
		fakegithub.Item{Pull: true, Title: "Landed", Merged: true}))
	must(t, p.hub.Seed(hubRepo, slices.Repeat([]fakegithub.Item{{Title: "Filler"}}, 120)...))
	p.with("FORGE_GITHUB_TOKEN="+fakegithub.Token).agent("gh issue view 1 -R "+hubRepo).exits(1, "it may be github.com's")
	p.forge("config", "set", "--local", "FORGE_GITHUB_TOKEN", fakegithub.Token).exits(0)
	p = p.started()
	const noWrite = "gh: a session cannot write to GitHub. …\nexit 1"
	p.transcript(
		ghStep{"gh issue create -t Local -b B; gh issue view 1 --json title; R='-R " + hubRepo + "'; gh issue view 1 $R --json title,author", "…/issues/1\n" + `{"title":"Local"}` + "\n" + `{"author":{"login":"ann"},"title":"Crash"}`},
		ghStep{"gh issue view https://git.example.com/" + hubRepo + "/issues/1 -c | tail -2", "Me too\n--"},
		ghStep{"gh issue list $R -l bug; gh issue list $R | wc -l; gh issue list $R -L 500 | wc -l", "1\tOPEN\tCrash\tbug\t20…Z\n30\n121"},
		ghStep{"gh pr list $R | cut -f1-4; GH_REPO=" + hubRepo + " gh pr list -s merged --json title", "2\tFix\ttopic\tOPEN\n" + `[{"title":"Landed"}]`},
		ghStep{"gh pr view topic $R -c | grep -v -e '^--' -e $'\t'", "Not yet\nx.txt:1: Why x\nThe line is on the new side of the diff.\nThanks"},
		ghStep{"gh pr view 2 $R --json reviewDecision,mergeable,commits,isCrossRepository -q '.commits |= map(.messageHeadline)'",
			`{"commits":["Add x"],"isCrossRepository":false,"mergeable":"MERGEABLE","reviewDecision":"CHANGES_REQUESTED"}`},
		ghStep{"gh pr diff 2 $R --name-only; gh pr diff 2 $R --patch | grep Subject", "x.txt\nSubject: [PATCH] Add x"},
		ghStep{"gh pr checks 2 $R", "ci\tfail\t1m30s\t\t\ncla\tpass\t0\t\t\nexit 1"},
		ghStep{"gh issue comment 1 $R -b B", noWrite}, ghStep{"gh issue close 1 $R", noWrite}, ghStep{"gh pr create $R -t T -b B", noWrite},
		ghStep{"gh issue list -R octocat/other", "forge: \"octocat/other\" is not this session's repository on GitHub. Use -R " + hubRepo + ".\nexit 1"},
		ghStep{"gh auth status -h git.example.com", "git.example.com\n  ✓ …add -R " + hubRepo + "\n…"},
		ghStep{"gh issue view 1 --json state,comments", `{"comments":[],"state":"OPEN"}`},
	)
	lacks(t, p.agentRuns("cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n'; find ~ /tmp -type f -exec cat {} + 2>/dev/null")+
		p.docker("inspect", p.session(p.running).Container)+p.forge("logs", p.running).exits(0).stdout, fakegithub.Token)

	recorded := slices.DeleteFunc(p.record(p.running, "read"), func(e event) bool { return !strings.HasPrefix(e.Target, "git.example.com/"+hubRepo+"/") })
	reads := slices.DeleteFunc(p.hub.Requests(), func(r fakegithub.Request) bool { return r.Method != http.MethodGet })
	equal(t, "GitHub's requests that are on record, and that are reads", [2]int{len(recorded), len(reads)}, [2]int{len(p.hub.Requests()), len(p.hub.Requests())})

	// Another repository's settings are not the session's, even when its own folder has gone.
	gone := common.inRepository(t)
	gone.agent("true", "--name", "orphan").exits(0)
	must(t, os.RemoveAll(gone.dir))
	p.forge("resume", "orphan", "--", "gh", "issue", "view", "1", "-R", hubRepo).exits(1, "FORGE_GITHUB_TOKEN")
}
