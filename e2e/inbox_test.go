package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// inboxEntry is one object of `forge inbox --json`.
type inboxEntry struct {
	Repo, Kind, Title, Session, Why, Next string
	Number                                int
}

// inbox returns the entries of this folder's repository.
func (u *user) inbox() []inboxEntry {
	u.Helper()
	all := decode[inboxEntry](u.forge("inbox", "--json").exits(0))
	return slices.DeleteFunc(all, func(entry inboxEntry) bool { return entry.Repo != u.dir })
}

// inboxIs expects entries such as "review 1" or "grant calm", in any order.
func (u *user) inboxIs(want ...string) {
	u.Helper()
	var got []string
	for _, entry := range u.inbox() {
		if entry.Number == 0 {
			got = append(got, entry.Kind+" "+entry.Session)
		} else {
			got = append(got, fmt.Sprint(entry.Kind, " ", entry.Number))
		}
	}
	equal(u, "the inbox", strings.Join(slices.Sorted(slices.Values(got)), ", "), strings.Join(slices.Sorted(slices.Values(want)), ", "))
}

// pastes runs a command of the inbox's in a shell that is in no repository.
func (u *user) pastes(command string) result {
	u.Helper()
	return u.run("sh", "-c", `forge() { "$0" "$@"; }; cd /; `+command, program)
}

func TestTheInboxFollowsAPRToGitHub(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	watch := p.atTerminal("inbox", "--watch", "--json")
	p.agentRuns("pr one")
	watch.shows(fmt.Sprintf(`{"change":"added","repo":%q,"kind":"review","title":"one","number":1,"session":%q`, p.dir, p.running))
	p.pastes(p.inbox()[0].Next).exits(0, "About one")
	p.forge("review", "1", "--request-changes", "-m", "More").exits(0)
	p.inboxIs()
	watch.shows(fmt.Sprintf(`{"change":"removed","repo":%q`, p.dir))

	p.agentRuns("extend one")
	p.inboxIs("revised 1")
	p.forge("list").exits(0, "your turn")
	p.approves("1")
	p.inboxIs("promote 1")
	p.agentRuns("gh pr edit 1 --body Swapped")
	equal(t, "the reason", p.inbox()[0].Why, "changed since you approved it")
	p.approves("1")
	p.pastes(p.inbox()[0].Next).exits(0, hubURL+"/pull/1")
	p.inboxIs()
	watch.types("\x03").exits(130)
}

func TestTheInboxHasFailuresUntilTheyAreDealtWith(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr one; gh issue create --title Idea --body Text")
	p.agent(proposing+"pr apart", "--no-history").exits(0)
	p.forge("issue", "create", "-t", "Mine", "-b", "Text").exits(0)
	p.inboxIs("review 1", "review 2", "review 100001")
	p.forge("check", "1", "--check", "false").exits(1)
	p.forge("close", "2").exits(0)
	p.forge("close", "100001").exits(0)
	p.inboxIs("failed 1")
	p.agentRuns("extend one")
	p.inboxIs("review 1")
	p.forge("close", "1").exits(0)

	p.auto(1, "exit 3", "3")
	task := p.auto(1, "exit 3", "-p", "A task")[0].Name
	p.auto(1, "true", "999")
	p.inboxIs("failed 3", "failed "+task)
	p.forge("stop", task).exits(0, "has left the inbox")
	job := p.forge("auto", "3", "-d", "--agent", "shell", "--", "bash", "-euc",
		proposing+"echo fix > fix; commit Fix; propose Fix; touch /tmp/opened; until [ -e /tmp/go ]; do sleep 0.1; done").exits(0).out()
	eventually(t, "the job has opened its PR", func() bool { return p.inside(job, "test -e /tmp/opened").code == 0 })
	p.inboxIs()
	p.inside(job, "touch /tmp/go")
	p.awaitJob(job, "done", func(j jobResult) bool { return j.State == "done" })
	p.inboxIs("review 4")
}

func TestTheInboxIsTrueAfterACrashAStopAndARestore(t *testing.T) {
	t.Parallel()
	p := newPromoterOn(t, newInstall(t)).started()
	id := p.installID(p.running)
	p.agentRuns("pr one; pr two")
	p.approves("1")

	// The index misses a write, as it does if the supervisor dies just after one.
	p.alterState("CREATE TRIGGER frozen BEFORE INSERT ON item_index BEGIN SELECT RAISE(FAIL, 'frozen'); END")
	p.agentRuns("gh pr close 2; pr three")
	p.forge("inbox").exits(0, "what was last known", "frozen", "#2: two")
	p.killSupervisor()
	p.alterState("DROP TRIGGER frozen")
	p.inboxIs("promote 1", "review 3")

	watch := p.atTerminal("inbox", "--watch").shows("three")
	p.upgrades()
	p.agentRuns("pr four")
	watch.shows("four")
	p.forge("down").exits(0)
	watch.shows("forge has stopped").exits(1)
	p.sh(`test ! -e "$FORGE_HOME/run/forge.sock"`)
	p.inboxIs("promote 1", "review 3", "review 4")
	equal(t, "the containers that the inbox has started", p.docker("ps", "-q", "--filter", "label=forge.install="+id), "")

	// The backup lacks what the index has.
	p.sh(`cp -a "$FORGE_HOME/backup/forges" "$FORGE_HOME/earlier"`)
	p.forge("close", "4").exits(0)
	p.forge("down").exits(0)
	p.inboxIs("promote 1", "review 3")
	p.forge("down").exits(0)
	p.sh(`cd "$FORGE_HOME"; rm -r backup/forges; mv earlier backup/forges`)
	p.removesVolumes(id)
	p.forge("list").exits(0, "restored")
	p.inboxIs("promote 1", "review 3", "review 4")

	p.sh(`mv "$PWD" "../it's moved"`)
	moved := p.in("../it's moved")
	moved.forge("list").exits(0)
	moved.pastes(moved.inbox()[0].Next).exits(0, "About three")
	moved.sh(`mv "$PWD" ../project`)
	contains(t, moved.in("..").forge("inbox").exits(0).stdout, "its folder is gone")
}

func TestTheInboxAtATerminalReviewsAndAttaches(t *testing.T) {
	t.Parallel()
	u, site := newInstall(t).inRepository(t).withSite()
	u = u.behindProxy(site.Server).with("FORGE_APPROVAL=manual", "PAGER=cat")
	u.agent(proposing + `pr one; pr two; gh pr edit 2 --title "$(printf 'two \342\200\256 evil')"`).exits(0)
	s := u.in("..").atTerminal("inbox", "--watch").shows("> review project #1")
	raw := s.settings()
	s.types("\x1b[B").shows("> review project #2").shows("two <U+202E> evil")
	s.types("\r").shows("About two").shows("[a]pprove").types("a\n").shows("> promote project #2")
	equal(t, "the terminal's settings after a review", s.settings(), raw)
	s.types("\r").shows("[a]pprove").types("\x03").shows("> promote project #2")
	u.inboxIs("review 1", "promote 2")

	u.agent("curl -sS https://a.example.com; sleep 3600", "-d", "--name", "asker").exits(0)
	s.shows("grant project asker").types("g").shows("> grant").shows("forge allow asker read:a.example.com")
	s.types("\r").shows("you are only watching").types("\x03").shows("> grant")
	equal(t, "what the site was asked", site.log(), "")
	u.pastes(u.inbox()[0].Next).exits(0, "is allowed")
	s.shows("> review").types("q").exits(0)
	equal(t, "the terminal is raw, which", s.settings() == raw, false)
	lacks(t, s.raw(), "\u202e")
}
