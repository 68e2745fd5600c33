package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"forge/pkg/workstation/github/fakegithub"
)

// These share an install, whose supervisor some of them end.
func TestTheSupervisorUnderFaults(t *testing.T) {
	t.Parallel()
	shared := newInstall(t)
	for _, fault := range []struct {
		name string
		test func(*user)
	}{
		{"a job that cannot be stored waits", testUnwritableJob},
		{"the door closes while the audit log cannot be stored", testUnwritableAuditLog},
		{"the door closes while the budget cannot be read", testUnreadableBudget},
		{"keys that cannot be read are reported", testUnreadableKeys},
		{"down cancels a start", testDownDuringPreflight},
		{"a frozen supervisor is reported", testFrozenSupervisor},
	} {
		t.Run(fault.name, func(t *testing.T) { fault.test(shared.inRepository(t)) })
	}
}

// alterState runs SQL on the supervisor's database.
func (u *user) alterState(statements string) {
	u.Helper()
	db := u.state()
	defer func() { _ = db.Close() }()
	_, err := db.Exec(statements)
	must(u, err)
}

func testUnwritableJob(u *user) {
	const script = "touch /tmp/ready; until [ -e /tmp/go ]; do sleep 0.05; done; echo done > job.txt"
	u.forge("auto", "-d", "--agent", "shell", "--name", "stalled", "-p", script).exits(0)
	eventually(u, "the job's agent runs", func() bool { return u.inside("stalled", "test -e /tmp/ready").code == 0 })
	u.alterState("CREATE TRIGGER no_job BEFORE UPDATE ON jobs BEGIN SELECT RAISE(ABORT, 'no room'); END")
	u.inside("stalled", "touch /tmp/go")
	u.atTerminal("logs", "-f", "stalled").shows("no room")
	u.forge("status").exits(0, "waiting", "no room")
	u.alterState("DROP TRIGGER no_job")
	u.awaitJob("stalled", "done", func(j jobResult) bool { return j.State == "done" })
	lacks(u, u.forge("review", "1").exits(0, "job.txt").stdout, "gave up")
}

func testUnwritableAuditLog(u *user) {
	name := u.idle()
	u.alterState("CREATE TRIGGER no_event BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'no room'); END")
	defer u.alterState("DROP TRIGGER IF EXISTS no_event")
	u.inside(name, "git push -q origin HEAD:refs/heads/first").exits(0)
	u.forge("logs", name)
	u.inside(name, "gh issue create -t Unrecorded -b Text").exits(1, "no room")
	u.saves(name, leaveWork)
	u.alterState("DROP TRIGGER no_event")
	u.inside(name, "gh issue create -t Recorded -b Text").exits(0)
	u.forge("logs", name).exits(0, "refs/heads/first", "Recorded")
}

func testUnreadableBudget(u *user) {
	name := u.idle("--model", toolModel, "--max-requests", "2")
	u.inside(name, askModel+"ask; ask").exits(0)
	u.forge("logs", name).exits(0)
	u.killSupervisor()
	u.alterState(fmt.Sprintf("INSERT INTO events (session, at, document) VALUES ('%s', 1 << 62, 'damaged')", name))
	u.inside(name, "gh issue list").exits(1, "cannot tell what the session has used")
	u.alterState("DELETE FROM events WHERE document = 'damaged'")
	u.inside(name, "gh issue list").exits(0)
	u.inside(name, askModel+"ask")
	u.forge("attach", name).exits(124, "limit of 2 model requests")
}

func testUnreadableKeys(u *user) {
	kept, damaged := u.idle(), u.idle()
	u.killSupervisor()
	must(u, os.WriteFile(filepath.Join(u.install.home, "forge", "keys", damaged+".json"), []byte("{"), 0o600))
	u.inside(damaged, "git fetch -q").exits(0)
	u.inside(kept, "git fetch -q").exits(0)
	status := u.forge("status").exits(0, "session "+damaged+": its keys cannot be read", "forge resume "+damaged)
	lacks(u, status.stderr, kept)
	u.forge("logs", damaged).exits(0, "its keys cannot be read")
}

func testDownDuringPreflight(u *user) {
	asked := make(chan struct{}, 2)
	stalling := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	u.Cleanup(stalling.Close)
	u.agent("true").exits(0)
	waiting := u.with("OLLAMA_HOST=" + stalling.URL)
	start := waiting.atTerminal("--agent", "shell", "--model", toolModel, "-p", "true")
	job := waiting.atTerminal("auto", "--agent", "shell", "--model", toolModel, "-p", "true")
	<-asked
	<-asked
	u.forge("down").exits(0)
	start.shows("`forge down` cancelled the start").exits(125)
	job.shows("`forge down` cancelled the start")
	equal(u, "the sessions and jobs", len(u.sessions()), 1)
}

func testFrozenSupervisor(u *user) {
	name := u.idle()
	pid := u.supervisorPID()
	must(u, syscall.Kill(pid, syscall.SIGSTOP))
	thaw := sync.OnceFunc(func() { must(u, syscall.Kill(pid, syscall.SIGCONT)) })
	defer thaw()
	patient := u.atTerminal("status").shows("the supervisor does not answer")
	thaw()
	patient.shows(name).exits(0)
}

func TestAnEngineThatHangsOnARemovalHoldsUpOneSessionOnly(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp(scratch, "h")
	must(t, err)
	relay := &engineRelay{stalls: regexp.MustCompile(`^DELETE \S*-s-stuck`), stalled: make(chan struct{}, 10)}
	must(t, relay.listen(filepath.Join(dir, "docker.sock")))
	t.Cleanup(relay.cut)
	made := newInstall(t)
	made.env = append(made.env, "DOCKER_HOST=unix://"+filepath.Join(dir, "docker.sock"))
	t.Cleanup(func() { relay.recovered.Store(true) })
	u := made.inRepository(t).with(noSpare)

	u.agent(leaveWork, "--name", "stuck").exits(0)
	<-relay.stalled
	u.killSupervisor()
	u.atTerminal("--agent", "shell", "--", "echo", "alive").shows("alive").exits(0)
	<-relay.stalled
	u.forge("status", "--all").exits(0, "stuck")
	u.forge("down").exits(0)

	relay.recovered.Store(true)
	u.recoversWork("stuck")
	volume := "forge-" + u.installID(u.idle()) + "-s-stuck"
	eventually(t, "the volume is removed", func() bool { return u.volumesNamed(volume) == "" })
}

func TestAnAmendLeavesTheBaseOfJobsThatAreBeingQueued(t *testing.T) {
	t.Parallel()
	p := newPromoter(t)
	own := newInstall(t)
	p.install, p.env = own, append(p.env, own.env...)
	p.agent("true").exits(0)
	args := []string{"auto", "-d", "--agent", "shell"}
	for number := 1; number <= 60; number++ {
		must(t, p.hub.Seed(hubRepo, fakegithub.Item{Title: fmt.Sprint("Issue ", number)}))
		args = append(args, fmt.Sprintf("%s/issues/%d", hubURL, number))
	}
	queuing := p.atTerminal(append(args, "--", "sleep", "3600")...)
	eventually(t, "the first issue is copied", func() bool { return p.stored("SELECT count(*) FROM reviews") != "0" })
	p.sh("git commit -q --amend -m Amended")
	amended := p.idle()
	queuing.exits(0)
	equal(t, "the base of the session on the amended commit", p.session(amended).Base, "main-local")
}
