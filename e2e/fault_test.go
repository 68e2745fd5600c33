package e2e

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"hash/crc32"
	random "math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	faultSeed = flag.Uint64("fault.seed", 1, "chooses how far into each moment the fault tests strike")
	faultAll  = flag.Bool("fault.all", false, "strikes each victim at every moment, and not at every other one")
)

// leaveWork makes a commit, a stash and a loose file, which recoversWork looks for.
const leaveWork = `echo 1 > committed; git add committed; git commit -qm Work; echo stashed >> README.md; git stash -q; echo 2 > loose
	`

// faultMoment is a stretch of a session's life. A fault strikes within span of its beginning.
type faultMoment struct {
	name, script string
	span         time.Duration
	// starting begins when the sandbox exists, and any other moment when the agent says "ready". goesOn means that the agent then waits.
	starting, goesOn bool
	// resuming means that the session has run before, and left work.
	resuming bool
}

func faultMoments() []faultMoment {
	const (
		bulk = "head -c 6000000 /dev/urandom > bulk; "
		wait = "until [ -e /tmp/go ]; do sleep 0.05; done; exit 7"
	)
	return []faultMoment{
		{name: "the first start", script: "exit 7", span: 3 * time.Second, starting: true},
		{name: "a start", script: "exit 7", span: time.Second, starting: true},
		{name: "a resume", script: "exit 7", span: 400 * time.Millisecond, starting: true, resuming: true},
		{name: "work", script: leaveWork + "echo ready; " + wait, span: 100 * time.Millisecond, goesOn: true},
		{name: "a push", script: leaveWork + bulk + "git add bulk; git commit -qm Bulk; echo ready; git push -q || true; " + wait, span: 900 * time.Millisecond, goesOn: true},
		{name: "the save at exit", script: leaveWork + bulk + "echo ready; exit 7", span: time.Second},
	}
}

// momentsFor gives neighbouring victims different halves, so that every moment is struck.
func momentsFor(victim int) (chosen []faultMoment) {
	for i, moment := range faultMoments() {
		if *faultAll || (i+victim)%2 == 0 {
			chosen = append(chosen, moment)
		}
	}
	return chosen
}

// faultScene is a session under way, and what a fault needs to find its victim.
type faultScene struct {
	*user
	cli    *screen
	moment faultMoment
	// name and box are the session's, and id is the install's.
	name, box, id string
}

func (s faultScene) label() string { return "label=forge.install=" + s.id }

// killContainer may come too early for the forge of a start, or too late for a sandbox whose agent does not wait.
func (s faultScene) killContainer(name string) {
	s.Helper()
	if killed := s.run("docker", "kill", "forge-"+s.id+"-"+name); s.moment.goesOn || (name == "gitea" && !s.moment.starting) {
		killed.exits(0)
	}
}

func (u *user) killSupervisor() {
	u.Helper()
	must(u, syscall.Kill(u.supervisorPID(), syscall.SIGKILL))
}

func TestWorkSurvivesAKill(t *testing.T) {
	t.Parallel()
	for i, victim := range []struct {
		name     string
		kill     func(faultScene)
		harmless bool
	}{
		{"the CLI", func(s faultScene) { _ = s.cli.cmd.Process.Kill() }, true},
		{"the supervisor", faultScene.killSupervisor, true},
		{"the forge", func(s faultScene) { s.killContainer("gitea") }, true},
		{"the sandbox", func(s faultScene) { s.killContainer(s.box) }, false},
	} {
		t.Run(victim.name, func(t *testing.T) {
			t.Parallel()
			strikeAt(t, newInstall(t), momentsFor(i), victim.harmless, victim.kill)
		})
	}
}

func TestACheckoutDuringAResumeHasTheWork(t *testing.T) {
	t.Parallel()
	s := beginFaultScene(common.inRepository(t), faultMoment{script: "sleep 3600", starting: true, resuming: true})
	s.recoversWork(s.name)
	s.forge("stop", s.name).exits(0)
	_ = s.cli.cmd.Wait()
}

// These share an engine, because one takes long to fill with images.
func TestOnAnEngineOfItsOwn(t *testing.T) {
	t.Parallel()
	engine := newMortalEngine(t)
	t.Run("work survives the engine", func(t *testing.T) {
		strikeAt(t, engine.newInstall(t), momentsFor(0), false, func(s faultScene) {
			engine.kill(s.user, s.label())
			s.forge("list").exits(1, "engine")
			engine.revive()
		})
	})
	t.Run("work survives everything at once", func(t *testing.T) {
		strikeAt(t, engine.newInstall(t), faultMoments()[4:], false, func(s faultScene) {
			_ = s.cli.cmd.Process.Kill()
			s.killSupervisor()
			engine.cutPower(s.user, s.label())
			engine.revive()
		})
	})
	t.Run("prune", func(t *testing.T) { testPrune(t, engine) })
	t.Run("checkpoints cost what changed", func(t *testing.T) { testCheckpointSpace(t, engine) })
}

// strikeAt runs one session for each moment, with the fault in it. A harmless fault leaves a working agent at work.
func strikeAt(t *testing.T, target *install, moments []faultMoment, harmless bool, fault func(faultScene)) {
	for _, moment := range moments {
		t.Run(moment.name, func(t *testing.T) {
			delay := time.Duration(random.New(random.NewPCG(*faultSeed, uint64(crc32.ChecksumIEEE([]byte(t.Name()))))).Int64N(int64(moment.span)))
			t.Logf("-fault.seed=%d strikes %v in", *faultSeed, delay.Round(time.Millisecond))
			s := beginFaultScene(target.inRepository(t), moment)
			time.Sleep(delay)
			fault(s)
			if moment.starting {
				_ = s.cli.cmd.Wait()
			}
			hasWork := !moment.starting || moment.resuming
			if hasWork {
				s.recoversWork(s.name)
			}
			if moment.goesOn && harmless {
				equal(t, "the state", s.session(s.name).State, "running")
				s.inside(s.name, "git push -q; gh pr create --title Survivor --body B").exits(0)
				s.inside(s.name, "touch /tmp/go")
				s.forge("attach", s.name).exits(7, "Survivor")
			}
			_ = s.cli.cmd.Wait()
			s.agent(proposeChange).exits(0, "/pulls/")
			s.leavesOnlyTheSpare()
			if hasWork {
				s.resumeWith(s.name, "cat committed loose; git stash list").exits(0, "1\n2\nstash@{0}")
			} else if !slices.ContainsFunc(s.sessions(), func(listed session) bool { return listed.Name == s.name }) {
				s.agent("true", "--name", s.name).exits(0)
			}
		})
	}
}

func beginFaultScene(u *user, moment faultMoment) faultScene {
	u.Helper()
	// Other installs share the engine, and the name must find this one's sandbox alone.
	s := faultScene{user: u, moment: moment, name: "struck-" + rand.Text()[:10]}
	args := []string{"--agent", "shell", "--name", s.name}
	// An install that has had a scene is known, and has a spare.
	known := strings.TrimPrefix(u.install.label, "label=forge.install=")
	if moment.starting {
		u, known = u.with(noSpare), ""
	}
	if moment.resuming {
		u.agent(leaveWork, "--name", s.name).exits(0)
		u.forge("stop", s.name).exits(0) // It returns once the first sandbox is gone.
		args = []string{"resume", s.name}
	}
	s.cli = u.atTerminal(append(args, "-p", "set -e; "+moment.script)...)
	u.Cleanup(func() {
		if u.Failed() {
			u.Logf("the terminal:\n%q", s.cli.raw())
		}
	})
	s.box = "s-" + s.name
	eventually(u, "the sandbox exists", func() bool {
		s.id = cmp.Or(known, u.docker("ps", "-a", "--filter", "label=forge.name="+s.box, "--format", `{{.Label "forge.install"}}`))
		return s.id != ""
	})
	if !moment.starting {
		s.cli.shows("ready")
		s.box = u.boxOf(s.name)
	}
	return s
}

func (u *user) recoversWork(session string) {
	u.Helper()
	brought := u.forge("checkout", session).exits(0)
	lacks(u, brought.stderr, "last checkpoint")
	equal(u, "the work", u.sh(fmt.Sprintf("git show %[1]s:committed %[1]s:loose $(git branch --list '%[1]s-stash*'):README.md | xargs", brought.out())), "1 2 hello stashed")
}

// leavesOnlyTheSpare follows a session. The next scene takes that spare.
func (s faultScene) leavesOnlyTheSpare() {
	s.Helper()
	s.install.label = s.label()
	s.spare()
}
