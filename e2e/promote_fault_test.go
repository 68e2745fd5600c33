package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"forge/pkg/workstation/github/fakegithub"
)

// victim is a promotion that a fault may kill.
type victim struct {
	cmd     *exec.Cmd
	started chan struct{}
}

func (p promoter) victim(number int) victim {
	return victim{p.command(program, "promote", strconv.Itoa(number), "--yes"), make(chan struct{})}
}

// fails runs the promotion, which must not succeed.
func (v victim) fails(t testing.TB) {
	t.Helper()
	must(t, v.cmd.Start())
	close(v.started)
	if v.cmd.Wait() == nil {
		t.Errorf("%v succeeded in spite of its fault", v.cmd.Args[1:])
	}
}

func (v victim) kill() {
	<-v.started
	_ = v.cmd.Process.Kill()
}

// finishes reruns a promotion, and checks that all of it has then been done once.
func (p promoter) finishes(number int) {
	p.Helper()
	result := p.promotes(strconv.Itoa(number), "--yes")
	listed := p.listed(number)
	sent := p.onHub(listed.Title)
	what := "after the fault " + listed.Title + ", "
	equal(p, what+"the number on GitHub", filepath.Base(result.URL), strconv.Itoa(sent.Number))
	equal(p, what+"the record", listed.State+" "+listed.PromotedURL, "closed "+result.URL)
	equal(p, what+"the count of links", strings.Count(p.forge("review", strconv.Itoa(number)).exits(0).stdout, "Promoted to "+result.URL), 1)
	if sent.Pull {
		equal(p, what+"the branches", p.hubGit("for-each-ref", "--format=%(objectname)", fmt.Sprintf("refs/heads/forge/%d-*", number)), listed.HeadSha)
	}
}

// onCreation gives a fault to the next creation. With blind, no list can be read after it.
func (p promoter) onCreation(fault fakegithub.Fault, blind bool) {
	var struck atomic.Bool
	p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
		switch {
		case r.Method == http.MethodPost && !struck.Swap(true):
			return fault
		case blind && struck.Load():
			return fakegithub.Fault{Status: http.StatusForbidden}
		}
		return fakegithub.Fault{}
	})
}

func TestPromoteResumesAfterAFaultInACreation(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns(`for name in broken refused lost killed slow; do pr $name; gh issue create --title "$name issue" --body Text; done`)

	for first := 1; first <= 2; first++ {
		for i, fault := range []fakegithub.Fault{{Status: http.StatusBadGateway}, {Status: http.StatusUnprocessableEntity}, {Drop: true}} {
			p.onCreation(fault, true)
			p.victim(first + 2*i).fails(t)
		}
		killed := p.victim(first + 6)
		p.onCreation(fakegithub.Fault{After: killed.kill, Drop: true}, false)
		killed.fails(t)
	}
	equal(t, "the items made so far", len(p.hub.Items(hubRepo)), 4)

	// The agent has the real marker of a creation whose reply was lost, and gets it into a newer item.
	p.hub.Inject(nil)
	marker := regexp.MustCompile(`<!-- forge:\w+ -->`).FindString(p.onHub("lost issue").Body)
	contains(t, marker, "forge:")
	p.agentRuns(fmt.Sprintf("gh issue comment 6 --body '%s'; gh issue create --title decoy --body '%[1]s'", marker))
	p.promotes("11", "--yes")

	// GitHub goes on with a creation whose sender has died, and ends it only after the rerun's first look.
	for number := 9; number <= 10; number++ {
		slow, looked := p.victim(number), make(chan struct{})
		release := sync.OnceFunc(func() { close(looked) })
		t.Cleanup(release)
		p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
			switch {
			case r.Method == http.MethodPost:
				return fakegithub.Fault{Before: func() { slow.kill(); <-looked }}
			case strings.Contains(r.Query, "state=all"):
				return fakegithub.Fault{After: release}
			}
			return fakegithub.Fault{}
		})
		slow.fails(t)
		p.finishes(number)
	}
	p.hub.Inject(nil)
	for number := 8; number >= 1; number-- {
		p.finishes(number)
	}
	equal(t, "the items made", len(p.hub.Items(hubRepo)), 11)
}

func TestPromoteResumesAfterAFaultInThePush(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr refused; pr lost; pr killed")
	hook, signal := filepath.Join(p.hub.RepoDir(hubRepo), "hooks", "reference-transaction"), filepath.Join(t.TempDir(), "pushed")
	when := func(stage, script string) {
		must(t, os.WriteFile(hook, fmt.Appendf(nil, "#!/bin/sh\n[ $1 = %s ] || exit 0\n%s\n", stage, script), 0o700))
	}

	when("prepared", "exit 1")
	p.forge("promote", "1", "--yes").exits(1, "could not push")
	p.refuses([]string{"promote", "1"}, "not approved", "--yes")
	// The hook's parent is the receiving end of this push.
	when("committed", "kill -9 $PPID")
	p.forge("promote", "2", "--yes").exits(1, "could not push")
	when("committed", fmt.Sprintf("touch %q; while [ -e %[1]q ]; do sleep 0.05; done", signal))
	killed := p.command(program, "promote", "3", "--yes")
	must(t, killed.Start())
	eventually(t, "the push arrived", func() bool { _, err := os.Stat(signal); return err == nil })
	must(t, killed.Process.Kill())
	_ = killed.Wait()
	must(t, os.Remove(signal))
	must(t, os.Remove(hook))
	equal(t, "the branches so far", p.hubGit("for-each-ref", "--format=%(refname:short)", "refs/heads/forge"), "forge/2-lost\nforge/3-killed")
	equal(t, "the items so far", len(p.hub.Items(hubRepo)), 0)

	for number := 1; number <= 3; number++ {
		p.finishes(number)
	}
}

// killedAt promotes #1, and kills that once the program at path has run and got past guard.
func (p promoter) killedAt(path, guard string) {
	p.Helper()
	signal := filepath.Join(p.TempDir(), "reached")
	must(p, os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\n%s\ntouch %q; while [ -e %[2]q ]; do sleep 0.05; done\n", guard, signal), 0o700))
	killed := p.command(program, "promote", "1", "--yes")
	must(p, killed.Start())
	eventually(p, path+" has run", func() bool { _, err := os.Stat(signal); return err == nil })
	must(p, killed.Process.Kill())
	_ = killed.Wait()
	must(p, os.Remove(signal))
	must(p, os.Remove(path))
}

// Each run is killed a step later than the one before, and so is also the rerun of that.
func TestPromoteResumesAfterAKillWhileSigningOrUpdating(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	keys := p.signs()
	p.hubGit("config", "core.logAllRefUpdates", "true")
	const branch = "forge/1-signed"
	signedBefore := ""
	for round, c := range []struct{ script, signatures string }{
		{"pr signed; extend signed", "GG"},
		{"extend signed; gh pr edit 1 --body Extended", "GGG"},
		{"git commit -q --amend -m Reworded; git push -qf; gh pr edit 1 --body Reworded", "GGG"},
	} {
		if round > 0 {
			p.forge("reopen", "1").exits(0)
		}
		p.agentRuns(c.script)
		before := p.hubState()
		p.sh("git config gpg.ssh.program " + keys + "/sign")
		p.killedAt(keys+"/sign", "")
		p.sh("git config --unset gpg.ssh.program")
		killAt := func(fault *callFault) {
			killed := p.behind(fault).victim(1)
			fault.then = killed.kill
			killed.fails(t)
		}
		killAt(&callFault{op: "journal", deliveries: 1})
		equal(t, "GitHub before the push", p.hubState(), before)
		p.killedAt(filepath.Join(p.hub.RepoDir(hubRepo), "hooks", "reference-transaction"), "[ $1 = committed ] || exit 0")
		pushed := p.hubGit("rev-parse", branch)
		writing := p.victim(1)
		p.hub.Inject(func(r fakegithub.Request) fakegithub.Fault {
			if r.Method == http.MethodGet {
				return fakegithub.Fault{}
			}
			return fakegithub.Fault{After: writing.kill, Drop: true}
		})
		writing.fails(t)
		p.hub.Inject(nil)
		killAt(&callFault{op: "conclude"})

		equal(t, "the head that the rerun reports", p.promotes("1", "--yes").HeadSha, pushed)
		equal(t, "the PRs and the forge's state", fmt.Sprint(len(p.hub.Items(hubRepo)), " ", p.listed(1).State), "1 closed")
		equal(t, "the branch's moves", len(strings.Fields(p.hubGit("reflog", "--format=%H", branch))), round+1)
		equal(t, "the signatures", strings.ReplaceAll(p.hubGit("log", "--format=%G?", "main.."+branch), "\n", ""), c.signatures)
		equal(t, "the commits", p.hubGit("log", "--format=%T %an %at %s", branch), p.agentRuns("git log --format='%T %an %at %s'"))
		if round == 0 {
			signedBefore = pushed
			continue
		}
		equal(t, "the parent", p.hubGit("rev-parse", branch+"~"), signedBefore)
	}
	contains(t, p.onHub("signed").Body, "Reworded")
	p.forge("review", "1").exits(0, "which is "+p.hubGit("rev-parse", branch)+" there")

	// With a display, ssh-keygen asks at the terminal only if that is its input.
	p.sh("ssh-keygen -qp -P '' -N 'open sesame' -f " + keys + "/key")
	p.agentRuns("pr locked")
	asks := func() *screen {
		return p.with("DISPLAY=:none", "SSH_ASKPASS=false").atTerminal("promote", "2").shows("Promote #2?").types("y\n").shows("passphrase")
	}
	before := p.hubState()
	asks().types("wrong\n").shows("could not sign").exits(1)
	equal(t, "GitHub after a wrong passphrase", p.hubState(), before)
	asks().types("open sesame\n").shows("is signed as").exits(0)
	p.hubGit("verify-commit", "forge/2-locked")
}

func TestPromoteTwiceAtOnceMakesOneItem(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr raced; gh issue create --title 'raced issue' --body Text")
	p.sh("git worktree add -q ../linked")

	var racers sync.WaitGroup
	var results [4]result
	for i := range results {
		racers.Go(func() {
			results[i] = p.in([]string{".", "../linked"}[i%2]).forge("promote", strconv.Itoa(1+i/2), "--yes")
		})
	}
	racers.Wait()
	for _, r := range results {
		r.exits(0, hubURL)
	}
	p.finishes(1)
	p.finishes(2)
}

func TestPromoteObeysARateLimit(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns("pr waited; pr deferred")

	p.onCreation(fakegithub.Fault{Limit: fakegithub.Limit{For: time.Second, Status: http.StatusTooManyRequests}}, false)
	p.forge("promote", "1", "--yes").exits(0, "for GitHub's rate limit")
	p.onHub("waited")
	p.onCreation(fakegithub.Fault{Limit: fakegithub.Limit{For: time.Hour, Signal: fakegithub.Reset}}, false)
	p.forge("promote", "2", "--yes").exits(1, "limiting your requests", "Try again in")
	equal(t, "a request's coming too early", slices.ContainsFunc(p.hub.Requests(), func(r fakegithub.Request) bool { return r.TooEarly }), false)
}
