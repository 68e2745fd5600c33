package session_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"forge/pkg/api"
	"forge/pkg/supervisor/session"
)

// A command that is interrupted returns at once, while the engine may still be at work on its container.
func TestTheNextStartWaitsForOneWhoseCommandHasGone(t *testing.T) {
	type call func(*world, context.Context, *supervisor, session.Caller) (session.Outcome, error)
	start := func(w *world, ctx context.Context, s *supervisor, caller session.Caller) (session.Outcome, error) {
		return s.sessions.Start(ctx, caller, imageOptions(), slug, w.startRequest("b"))
	}
	resume := func(w *world, ctx context.Context, s *supervisor, caller session.Caller) (session.Outcome, error) {
		return s.sessions.Resume(ctx, caller, imageOptions(), api.ResumeRequest{Launch: w.launch(), Session: "a"})
	}
	for name, run := range map[string]call{"start": start, "resume": resume} {
		t.Run(name, func(t *testing.T) {
			succeeds := func(w *world, within time.Duration) bool {
				return w.command(name, func(ctx context.Context, s *supervisor, caller session.Caller) error {
					ctx, cancel := context.WithTimeout(ctx, within)
					defer cancel()
					_, err := run(w, ctx, s, caller)
					return err
				}).ok
			}
			before := func(w *world) {
				w.start("a")
				w.stop("a")
				w.boot().sessions.DropSpare()
				time.Sleep(time.Minute)
			}
			play := func(w *world) {
				var first sync.WaitGroup
				defer first.Wait()
				first.Go(func() { succeeds(w, 5*time.Second) })
				time.Sleep(time.Second)
				if succeeds(w, time.Hour) {
					w.fail("a second has run beside one that is under way")
				}
				time.Sleep(5 * time.Second)
				if !succeeds(w, time.Hour) {
					w.fail("one that was cancelled stands in the way of the next")
				}
			}
			simulate(t, t.TempDir(), story{before: before, play: play}, func(e effect) fault {
				if e == (effect{"engine: run", 1}) {
					return delay
				}
				return none
			})
		})
	}
}

func TestABoxThatIsForgottenDuringAnAdoptionLeavesItsNameFree(t *testing.T) {
	play := func(w *world) {
		adopt := func() { w.command("status", func(context.Context, *supervisor, session.Caller) error { return nil }) }
		w.start("b")
		var slow sync.WaitGroup
		slow.Go(adopt)
		time.Sleep(time.Second)
		adopt()
		slow.Wait()
		if w.start("b"); len(w.sessions()) != 2 {
			w.fail("the name of a start that failed is still taken")
		}
	}
	before := func(w *world) {
		w.start("a")
		w.boot().sessions.DropSpare()
		time.Sleep(time.Minute)
	}
	faults := map[effect]fault{{"engine: run", 1}: loseReply, {"engine: remove a volume", 1}: refuse, {"engine: list", 1}: delay}
	simulate(t, t.TempDir(), story{before: before, play: play}, func(e effect) fault { return faults[e] })
}
