package e2e

import (
	"strings"
	"testing"

	"forge/pkg/workstation/github/fakegithub"
)

// withHistory gives GitHub three commits on main, and a branch with one more.
func (p promoter) withHistory() promoter {
	p.Helper()
	p.sh(`mkdir near far; for n in 1 2; do echo "near $n" > near/file; echo "far $n" > far/file; git add .; git commit -qm "Step $n"; done
		git switch -qc 'feat/x#1'; echo feature > feature.txt; git add .; git commit -qm Feature; git switch -q main; git push -q --all`)
	p.hubGit("config", "uploadpack.allowFilter", "true")
	return p
}

func TestPromoteFromEveryKindOfClone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, clone, then, flag, base string }{
		{name: "shallow", clone: "--depth 1", base: "main"},
		{name: "partial and sparse", clone: "--filter=blob:none --sparse", then: "git sparse-checkout set near", base: "main"},
		{name: "treeless", clone: "--filter=tree:0", base: "main"},
		{name: "no history", flag: "--no-history", base: "main"},
		{name: "detached", then: "git switch -q --detach HEAD~", base: "main"},
		{name: "odd base", clone: "-b 'feat/x#1'", base: "feat/x#1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newPromoter(t).withHistory()
			p.sh("git clone -q " + c.clone + " file://" + p.hub.RepoDir(hubRepo) + " ../clone; cd ../clone; git remote set-url origin " + hubURL + ".git; " + c.then)
			p = p.as(p.in("../clone")).started(strings.Fields(c.flag)...)
			parent := p.sh("git rev-parse HEAD")
			trees := p.agentRuns(`echo agent >> far/file; commit One; echo new > new.txt; commit Two; propose work >/dev/null; git log -2 --format='%T %s %an'`)
			p.colleaguePushes(c.base, "near/file")
			p.armsHooks()

			var sent promotion
			p.staysUntouched(func() {
				p.approves("1")
				sent = p.promotes("1")
			})
			equal(t, "the commits listed", len(sent.Commits), 2)
			equal(t, "the base", p.onHub("work").Base, c.base)
			equal(t, "the parent", p.hubGit("rev-parse", sent.Branch+"~2"), parent)
			equal(t, "the trees", p.hubGit("log", "-2", "--format=%T %s %an", sent.Branch), trees)
			p.hubGit("fsck", "--strict")
			branch := p.forge("checkout", "1").exits(0).out()
			equal(t, "the commit checked out", p.sh("git rev-parse "+branch), sent.HeadSha)
			equal(t, "its content", p.sh("git show "+branch+":new.txt"), "new")
		})
	}
}

func TestPromoteTellsApartTheItemsOfSessionsWithoutHistory(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	p.started("--no-history").agentRuns("pr first")
	p.sh("git commit -q --allow-empty -m Later; echo later > later.txt; git add .; git commit -qm Later; git push -q")
	p.started("--no-history").agentRuns("pr second; pr third")

	p.refuses([]string{"promote", "1", "--yes"}, "#100001", "#200001")
	equal(t, "the item with an unambiguous number", p.promotes("2", "--yes").Number, 200002)
	equal(t, "the item with a full number", p.promotes("100001", "--yes").Title, "first")
	equal(t, "the state of its namesake", p.listed(200001).State, "open")
}

func TestPromoteAsksForTheBaseThatItCannotFind(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).withHistory()
	p.sh("git switch -q --detach; git commit -q --allow-empty -m Adrift")
	p = p.started()
	p.agentRuns("pr asked; pr told")

	p.refuses([]string{"promote", "1", "--yes"}, "detached HEAD", "--base")
	p.atTerminal("promote", "1", "--yes").shows("Base branch [main]:").types("feat/x#1\n").exits(0)
	equal(t, "the base that was typed", p.onHub("asked").Base, "feat/x#1")
	equal(t, "the base of --base", p.promotes("2", "--yes", "--base", "main").Base, "main")
}

func TestPromoteFromAShallowCloneIntoAnotherBase(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).withHistory()
	must(t, p.hub.AddRepo(fakegithub.Repo{Name: "octocat/unrelated"}))
	const unrelated = "https://github.com/octocat/unrelated.git"
	p.sh("git push -q " + unrelated + " $(git commit-tree -m Root HEAD^{tree}):refs/heads/main")
	p.sh("git clone -q --depth 1 -b 'feat/x#1' file://" + p.hub.RepoDir(hubRepo) + " ../clone")
	p = p.as(p.in("../clone")).started()
	p.agentRuns("pr work")

	p.sh("git remote set-url origin " + unrelated)
	p.forge("promote", "1", "--yes", "--base", "main").exits(1, "shares no history")
	p.sh("git remote set-url origin " + hubURL + ".git")
	p.staysUntouched(func() { equal(t, "the commits listed", len(p.promotes("1", "--yes", "--base", "main").Commits), 1) })
	equal(t, "the base", p.onHub("work").Base, "main")
}
