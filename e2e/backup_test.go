package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// removesVolumes does what a reset of the engine would, to one install.
func (u *user) removesVolumes(id string) {
	u.Helper()
	u.sh(fmt.Sprintf(`ours="--filter label=forge.install=%s"
		docker ps -aq $ours | xargs -r docker rm -f; docker volume ls -q $ours | xargs docker volume rm`, id))
}

func (u *user) leftOnEngine(id string) string {
	u.Helper()
	ours := "label=forge.install=" + id
	return u.docker("ps", "-aq", "--filter", ours) + u.docker("volume", "ls", "-q", "--filter", ours)
}

func TestWorkOutlivesTheForgesVolume(t *testing.T) {
	t.Parallel()
	// prune --apply removes the images of every install on its engine.
	p := newMortalEngine(t).newInstall(t).promoter(t)
	name := "kept-" + rand.Text()[:10]
	p.sh("head -c 3000000 /dev/urandom > large; git add large; git commit -qm Large; git push -q")

	// #1 is promoted, and its session pruned.
	p.agent(proposing+"pr sent", "--name", "pruned").exits(0)
	p.approves("1")
	p.promotes("1")
	p.forge("prune", "--apply", "--days", "0").exits(0, "pruned")

	p.sh("echo mine > mine; git add mine; git commit -qm Mine")
	p.running = p.agent("sleep 3600", "-d", "--name", name).exits(0).out()
	id := p.installID(name)
	p.agentRuns(`gh issue create --title Noted --body 'Its text'; pr good; pr bad; gh pr comment 3 --body 'By the agent'
		begin loose; ` + leaveWork)
	p.approves("3")
	p.forge("review", "4").exits(0)
	p.forge("review", "4", "--request-changes", "-m", "By the reviewer").exits(0)
	p.agentRuns(`git worktree add -q /tmp/bad bad; cd /tmp/bad; echo better > bad.txt; git commit -qa --amend -m Better; git push -qf
		cd -; git worktree remove /tmp/bad`)
	p.forge("stop", name).exits(0)
	p.agent(proposing+"pr hidden", "--no-history").exits(0)

	// This one began from a commit that the user then loses for good.
	other := p.install.inRepository(t)
	other.agent(proposeChange, "--name", "orphan").exits(0)
	other.forge("review", "1").exits(0)
	other.forge("review", "1", "--approve").exits(0)
	other.sh("git clone -q . ../clone; git commit -q --allow-empty -m Second")
	other.agent(proposeChange, "--name", "rooted").exits(0)
	other.agent("git commit -q --allow-empty -m Pushed; git push -q", "--name", "pushed").exits(0)
	other.sh("git rev-parse HEAD > ../second")

	// And this one's repository never comes back.
	gone := p.install.inRepository(t)
	gone.agent("touch loose", "--name", "abandoned").exits(0)

	// This one has an issue, and no commit in the forge.
	unborn := p.install.inRepository(t)
	unborn.forge("issue", "create", "-t", "First").exits(0)

	before := p.items()
	p.forge("down").exits(0)
	p.removesVolumes(id)
	if size := p.sh(`cat $(find "$FORGE_HOME/backup/forges" -type f) | wc -c`); len(size) > 6 {
		t.Errorf("the backup has %s bytes, as if it held the repository", size)
	}

	p.sh("git commit -q --amend -m Amended")
	untouched := p.fingerprint()
	said := p.forge("list").exits(0, "volume forge-"+id+"-gitea was removed", "restored. PRs and issues: 4")
	lacks(t, said.stderr, "FORGE_FORGEJO_URL", "not restored", "not in the backup")
	equal(t, "the user's repository", p.fingerprint(), untouched)
	after := p.items()
	equal(t, "the number of items", len(after), 5)
	for i := range before {
		if before[i].Number == 1 {
			before[i].HeadSha = after[i].HeadSha // Only GitHub has its commits.
		}
		equal(t, "an item", after[i], before[i])
	}
	p.forge("review", "1").exits(1, "commits of #1", hubURL+"/pull/1")
	p.forge("review", "2").exits(0, "Its text")
	p.forge("review", "3").exits(0, "+good", "By the agent")
	p.forge("review", "4").exits(0, "By the reviewer", "since the request for changes", "-bad\n+better")
	p.forge("review", "100001").exits(0, "+hidden")
	unborn.forge("review", "1").exits(0, "First")
	unborn.agent(proposeChange).exits(0, "/pulls/2")
	p.refuses([]string{"promote", "4", "--yes"}, "changes requested")
	equal(t, "the basis", p.promotes("3").Basis, "approved")
	p.recoversWork(name)
	p.resumeWith(name, proposing+"test -e loose; git stash -qu; extend bad; pr next").exits(0, "/pulls/5")
	p.forge("review", "4").exits(0, "+more")

	t.Run("and what lacks a commit of the user's waits for it", func(t *testing.T) {
		u := other.in(".")
		u.TB = t
		second := u.sh("cat ../second")
		u.sh("git push -q ../clone HEAD:refs/heads/second; git reset -q --hard HEAD^; rm .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc -q --prune=now")
		u.forge("list").exits(0, "session rooted is not restored", second, "It is kept in")
		u.forge("review", "1").exits(0, "proposed.txt", "approved")
		u.forge("review", "2").exits(1, "commits of #2")
		fates := u.pruned("--apply", "--days", "0")
		equal(t, "the fate of a branch that is only in the backup", fates["pushed"], "its work is not promoted")
		equal(t, "the fate of a session that is not restored", fates["abandoned"], "its work is not promoted")
		u.agent(proposeChange).exits(0, "/pulls/3")
		u.sh("git fetch -q ../clone second")
		u.forge("list").exits(0, "restored the work of pushed, rooted")
		u.forge("review", "2").exits(0, "proposed.txt")
		u.forge("checkout", "rooted").exits(0)
	})

	t.Run("and needs no forge down", func(t *testing.T) {
		u := p.in(".")
		u.TB = t
		u.agent(leaveWork+"gh issue create --title Late --body B", "--name", "late").exits(0, "/issues/6")
		eventually(t, "the backup has the work", func() bool {
			return u.run("bash", "-c", `cd "$FORGE_HOME"/backup/forges/*/ && grep -q work- repositories/*/sessions/late-*/manifest.json &&
				[ database.tar.gz -nt repositories/*/sessions/late-*/manifest.json -o -n "$(tar -xOf database.tar.gz | grep -a LateB)" ]`).code == 0
		})
		u.killSupervisor()
		u.removesVolumes(id)
		u.recoversWork("late")
		u.forge("review", "6").exits(0, "Late")
	})

	t.Run("and a session that runs meanwhile is saved", func(t *testing.T) {
		u := p.in(".")
		u.TB = t
		running := u.idle()
		u.sh(fmt.Sprintf("docker rm -f %[1]s; docker volume rm %[1]s", "forge-"+id+"-gitea"))
		u.inside(running, leaveWork).exits(0)
		lacks(t, u.forge("stop", running).exits(0, "restored").stderr, "NOT SAVED")
		u.recoversWork(running)
	})

	t.Run("and prune can give up what is never restored", func(t *testing.T) {
		u := p.in(".")
		u.TB = t
		equal(t, "its fate", u.pruned("--apply", "--days", "0", "--unpromoted")["abandoned"], "goes")
		equal(t, "the packs that are left", u.sh(`find "$FORGE_HOME/backup" -name '*.pack'`), "")
	})
}

func TestARepositoryThatTheBackupHadNotGotYetStartsAfresh(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	// A first push that fails leaves the database as a copy in the middle of a long one finds it.
	u.sh(`echo mine > mine; git add mine; git commit -qm Mine; rm -f .git/objects/$(git rev-parse :mine | sed 's,..,&/,')`)
	u.agent("true").exits(125, "unable to read")
	u.forge("down").exits(0)
	u.sh(`cp "$FORGE_HOME"/backup/forges/*/database.tar.gz ../early; git hash-object -w mine`)

	name := u.idle()
	id := u.installID(name)
	u.inside(name, "gh issue create -t One -b B; gh issue create -t Two -b B").exits(0)
	u.auto(1, "touch half; false", "2")
	u.forge("down").exits(0)
	u.sh(`cp ../early "$FORGE_HOME"/backup/forges/*/database.tar.gz`)
	u.removesVolumes(id)

	u.agent("git commit -qm Empty --allow-empty; gh pr create -t T -b B; gh issue create -t Another -b B").
		exits(0, "starts empty", "is kept in", "PR #1")
	equal(t, "the job for the new issue of that number", u.auto(0, "touch whole", "2")[0].Name, "issue-2-2")
}

func TestWorkOutlivesTheState(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	state := filepath.Join(u.install.home, "forge", "state.db")
	deletesState := func() {
		u.killSupervisor()
		u.sh(`flock "$FORGE_HOME/supervisor.lock" rm "$FORGE_HOME"/state.db*`)
	}
	start := func(script string) string {
		name := u.agent("sleep 3600", "-d", "--name", "running-"+rand.Text()[:10]).exits(0).out()
		u.inside(name, script).exits(0)
		return name
	}
	neighbour := common.inRepository(t)
	theirs := neighbour.idle()

	name := start(proposeChange + "\n" + leaveWork)
	id, box := u.installID(name), u.boxOf(name)
	deletesState()
	u.forge("status").exits(0, "state.db was gone", "forge-"+id+"-gitea", "forge-"+id+"-"+box, "running")
	lacks(t, u.forge("list").exits(0, "Proposed").stderr, "was gone")
	u.recoversWork(name)

	// A damaged state that the user moves away does not come back.
	u.killSupervisor()
	u.sh(`flock "$FORGE_HOME/supervisor.lock" true; cd "$FORGE_HOME"; : > state.db-wal; echo damage > state.db; mv state.db away`)
	u.forge("list").exits(0, "records of sessions and verdicts", "docker cp", "forge-"+id+"-"+box, "Proposed")
	u.forge("down").exits(0, "stopped forge-"+id+"-"+box)
	equal(t, "the loose file", u.sh("docker cp forge-"+id+"-"+box+":/home/agent/project/loose - | tar -xO"), "2")

	last := u.boxOf(start("true"))
	deletesState()
	purged := u.forge("down", "--purge", "--yes").exits(0, "all data is deleted")
	_, removed, _ := strings.Cut(purged.stderr, "removed from the engine")
	contains(t, purged.stderr, "forge-"+id+"-"+last)
	contains(t, removed, "forge-"+id+"-gitea", "forge-"+id+"-"+box)
	equal(t, "what is left on the engine", u.leftOnEngine(id), "")
	for _, file := range []string{state, filepath.Join(filepath.Dir(state), "backup")} {
		if _, err := os.Stat(file); err == nil {
			t.Errorf("%s is left", file)
		}
	}
	lacks(t, u.forge("down", "--purge", "--yes").exits(0, "nothing to stop or delete").stderr, "is deleted")
	neighbour.inside(theirs, "true").exits(0)
}
