package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"forge/e2e/internal/scripted"
)

// commitOn defines `on BRANCH FILE`, which commits a new file there and comes back.
const commitOn = `on() { git switch -q "$1"; echo "$2" > "$2"; git add "$2"; git commit -qm "Add $2" "$2"; git switch -q -; }
`

func TestASandboxHasTheDefaultBranchAndTheTagsAsTheyAreNow(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh("git tag -am One v1; git tag gone; git tag moved; git switch -qc earlier")
	u.agent("true").exits(0)
	u.sh(commitOn + `git branch private; on private secret; git tag -am Secret hidden private
		on main second; git tag -am Two v2 main; git switch -qc feature main; echo f > feature.txt; git add .; git commit -qm Feature
		on main third; git tag -d gone; git tag -f moved main; echo draft > draft.txt`)
	const look = "git diff --name-only main...HEAD; git describe; git rev-parse main; git show-ref --tags"
	outside, before := u.sh(look), u.fingerprint()
	name := u.idle()
	want := strings.Replace(outside, u.sh("git show-ref hidden")+"\n", "", 1)
	equal(t, "what git says", u.inside(name, look).exits(0).out(), want)
	fetched := u.inside(name, "git fetch -q --tags --prune; git diff --name-only origin/main...HEAD; git branch -r; git log --all --format=%s").exits(0)
	contains(t, fetched.stdout, "feature.txt\n", "origin/HEAD -> origin/main", "origin/feature")
	lacks(t, fetched.stdout, "earlier", "secret")
	equal(t, "the repository", u.fingerprint(), before)

	u.sh(commitOn + "on main fourth; git tag -d hidden v1; git tag -fam Again v2 main; git commit -qm Unrelated --allow-empty")
	u.forge("sync", name).exits(0, "main has moved", "feature has moved", "is up to date")
	const refs = "git rev-parse main feature; git show-ref --tags"
	equal(t, "the refs after a sync", u.inside(name, refs).exits(0).out(), u.sh(refs))
	u.forge("stop", name).exits(0)
	equal(t, "whether there is work", u.session(name).Unpushed, false)

	u.sh(commitOn + "on main fifth; git tag v3 main")
	resumed := u.resumeWith(name, refs+"; cat draft.txt; git tag mine; git commit -qm Work --allow-empty; git push -q").exits(0, "main has moved")
	equal(t, "the refs after a resume", resumed.out(), u.sh(refs+"; cat draft.txt"))

	tip := u.sh("git rev-parse HEAD")
	u.sh("git commit -q --amend -m Reworded --allow-empty; git tag v4 main")
	u.forge("sync", name).exits(1, "feature was rewritten", "forge checkout")
	resumed = u.resumeWith(name, "git fetch -q; git rev-parse origin/feature; git tag -l mine v4; gh pr create -t T -b B --base main || gh pr create -t T -b B >&2")
	equal(t, "the base and the tags", resumed.exits(0, "feature was rewritten", "Use --base feature").out(), tip+"\nmine\nv4")
	equal(t, "the rewritten branch in a new session", u.agent("git fetch -q; git log -1 --format=%s origin/feature").exits(0).out(), "Reworded")

	u.sh("git switch -q main; git commit -q --amend -m Amended --allow-empty; git switch -q -")
	equal(t, "a rewritten default branch", u.resumeWith(name, "git rev-parse main").exits(0, "main was rewritten").out(), u.sh("git rev-parse main"))

	equal(t, "the refs without history", u.agent("git fetch -q --tags; git tag; git branch -r --list '*main'; git rev-list --all --count", "--no-history").exits(0).out(), "1")
}

func TestARevisionAndItsCheckHaveTheBaseThatHasMoved(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.auto(0, "echo work > work.txt", "-p", "Work", "--name", "revised")
	u.sh("echo new > new.txt; git add .; git commit -qm New; git tag -am Two v2")
	u.forge("review", "1").exits(0)
	u.forge("review", "1", "--request-changes", "-m", "Rebase on main").exits(0)
	u.auto(0, `grep -q 'origin/main. with it'; git rebase -q main`, "1",
		"--check", `test -e new.txt && git describe | grep ^v2-1- && [ "$(git diff --name-only origin/main...)" = work.txt ]`)
	u.forge("review", "1").exits(0, "Changes: 1 file", "1 commit\n")
}

func TestSyncTellsARunningAgent(t *testing.T) {
	t.Parallel()
	u, model := common.inRepository(t).withScript(scripted.Step{Bash: waitsForGo})
	model.On("`main` has moved", scripted.Step{Bash: "git log -1 --format=%s origin/main"})
	ended := u.inBackground("-p", "Wait.", "--name", "told")
	u.awaitsTool("told")
	u.sh("git commit -qm Meanwhile --allow-empty")
	u.forge("sync", "told").exits(0, "its agent is told")
	u.inside("told", "touch ~/go").exits(0)
	ended().exits(0)
	contains(t, strings.Join(model.ToolResults(), "\n"), "Meanwhile")
}

// withHistory makes a repository of 100 files and so many commits on main, and checks out a branch that has left it.
func (u *user) withHistory(commits int) {
	u.Helper()
	var stream strings.Builder
	for i := 1; i <= commits; i++ {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata 7\nChange\n", 1_500_000_000+i)
		for file := range 100 {
			if i == 1 || file == i%100 {
				fmt.Fprintf(&stream, "M 644 inline part%d/file%d.txt\ndata 8\n%07d\n", file%10, file, i)
			}
		}
	}
	u.sh("git init -q")
	u.typing(stream.String()).sh("git fast-import --quiet; git repack -qadf; git switch -qc feature main~5; git commit -qm Feature --allow-empty")
}

// BenchmarkRefs prints what the default branch and the tags add to a later start.
func BenchmarkRefs(b *testing.B) {
	const rounds = 7
	install, table := newInstall(b), &figures{b: b}
	defer table.print()
	for _, size := range []struct{ commits, tags int }{{100_000, 5000}, {20, 10}} {
		without, with := install.inFolder(b, "without"), install.inFolder(b, "with")
		without.withHistory(size.commits)
		with.sh("cp -R " + without.dir + "/. .")
		without.sh("git branch -qD main")
		// One tag is on main alone, and one on a branch that is not sent.
		with.sh(fmt.Sprintf(`git rev-list main | awk 'NR %% %d == 1 { printf "tag v%%d\nfrom %%s\ntagger A <a@example.com> 1600000000 +0000\ndata 8\nRelease\n", NR, $1 }' |
			git fast-import --quiet; git tag aside "$(git commit-tree -p main -m Aside main^{tree})"; git pack-refs --all`, size.commits/size.tags))
		without.agent("true").exits(0)
		equal(b, "the tags in the sandbox", with.agent("git tag | wc -l").exits(0).out(), fmt.Sprint(size.tags))
		for _, step := range [][2]string{
			{fmt.Sprintf("a later start, with %d commits and %d tags", size.commits, size.tags), ""},
			{"  after a new commit", "git commit -qm More --allow-empty"},
		} {
			times := map[*user][]time.Duration{}
			for range rounds {
				for _, u := range []*user{without, with} {
					u.sh(step[1])
					times[u] = append(times[u], u.atRest().timeToAgent())
				}
			}
			ratio, aim := median(times[with])/median(times[without]), ""
			if size.tags == 5000 {
				aim = "1.2 x"
			}
			measured := fmt.Sprintf("%4.0f ms  %.2f x %4.0f ms without the tags and main", median(times[with])*1000, ratio, median(times[without])*1000)
			table.add(step[0], measured, aim, aim == "" || ratio <= 1.2)
		}
	}
}

func TestAClonesOwnLimitsKeepNoSessionFromStarting(t *testing.T) {
	t.Parallel()
	upstream := common.inRepository(t)
	upstream.sh(commitOn + `git config uploadpack.allowFilter true; git tag -am One v1; git switch -qc feature; on main only-on-main
		git clone -q --filter=blob:none "file://$PWD" ../partial; git clone -q --depth 1 --no-single-branch "file://$PWD" ../shallow
		for clone in partial shallow; do git -C ../$clone remote set-head origin main; done`)
	const look = "git fetch -q; git tag; git branch --list '*main' --all"
	equal(t, "the refs of a partial clone", upstream.in("../partial").agent(look).exits(0, "main stays behind").out(), "v1")

	shallow := upstream.in("../shallow")
	shallow.sh("echo draft > draft.txt")
	equal(t, "the refs of a shallow clone", shallow.agent(look, "--name", "cut-short").exits(0).out(), "")
	shallow.sh("git commit -qm Unrelated --allow-empty")
	shallow.forge("sync", "cut-short").exits(1, "began without history")
	shallow.resumeWith("cut-short", "cat draft.txt").exits(0, "draft")
}

func TestASessionOutlastsRewrittenBranches(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh(commitOn + "git switch -qc feature; on main second")
	old := u.sh("git rev-parse main")
	u.agent("git merge -q main", "--name", "merged").exits(0)
	u.sh("git switch -q main; git commit -q --amend -m Amended; git switch -q -")
	equal(t, "the agent's commit", u.resumeWith("merged", "git rev-parse HEAD").exits(0).out(), old)

	// The remote's branch still continues the base.
	u.sh("git update-ref refs/remotes/origin/feature HEAD; git commit -q --amend -m Reworded")
	u.forge("sync", "merged").exits(0, "feature has diverged from its remote")
	u.sh("git reset -q origin/feature; git commit -qm More --allow-empty")
	lacks(t, u.forge("sync", "merged").exits(0, "feature has moved").stderr, "diverged")
}
