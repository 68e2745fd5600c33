package session_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

// story is what a user does. Faults strike during play.
type story struct {
	name         string
	before, play func(*world)
}

// working leaves a session whose agent has made two edits, one of which is checkpointed.
func working(w *world) {
	w.start("a")
	w.edit("a")
	w.checkout("a")
	w.edit("a")
}

func stopped(w *world) {
	working(w)
	w.stop("a")
}

func resumeAndEdit(w *world) {
	w.resume("a")
	w.edit("a")
}

func stories() []story {
	return []story{
		{"the first start, to the agent's exit", func(*world) {}, func(w *world) { w.runAttached("a") }},
		{"a start that takes the spare", func(w *world) { w.stop(w.start("")) }, func(w *world) { w.edit(w.start("")) }},
		{"steering and checkpoints", working, func(w *world) {
			w.steer("a")
			w.idle("a")
			w.edit("a")
			w.checkout("a")
		}},
		{"sync", working, func(w *world) { w.commitAndSync("a") }},
		{"resume after the base has moved", stopped, func(w *world) {
			w.userCommits.Add(1)
			resumeAndEdit(w)
			if w.faults.calm() {
				w.checkRefs("a")
			}
		}},
		{"stop", working, func(w *world) { w.stop("a") }},
		{"resume", stopped, resumeAndEdit},
		{"resume with no spare", func(w *world) {
			w.noSpare = true
			stopped(w)
		}, resumeAndEdit},
		{"a name that another session's box has", func(w *world) {
			w.stop(w.start("b"))
			working(w)
			w.noSpare, w.borrowed = true, w.sessions()[1].Box
			if w.borrowed == "a" {
				w.fail("a session with a name has not taken the spare")
			}
		}, func(w *world) {
			name := w.borrowed
			w.edit(w.start(name))
			w.restart()
			w.stop(name)
			w.edit("a")
		}},
		{"resume in a workspace that was kept", func(w *world) {
			working(w)
			w.failSaves(true)
			w.stop("a")
			w.failSaves(false)
		}, resumeAndEdit},
		{"adoption of a running session, and of a spare", func(w *world) {
			w.edit(w.start(""))
			working(w)
		}, func(w *world) {
			w.restart()
			w.edit("a")
		}},
		{"adoption of an agent that has exited", func(w *world) {
			working(w)
			w.shutDown()
			w.exit("a", 5)
		}, func(w *world) {
			if seen := w.attach("a"); w.faults.calm() && seen.output != "last words" {
				w.fail("the agent's last output is %q", seen.output)
			}
		}},
		{"a start that is cancelled", func(w *world) { w.stop(w.start("a")) }, func(w *world) {
			w.cancel("b", func() { w.start("b") })
		}},
		{"an upgrade during a start", func(w *world) { w.stop(w.start("a")) }, func(w *world) {
			w.meanwhile(func() { w.start("b") }, time.Second/2, sync.OnceFunc(w.upgrade))
		}},
		{"stop, when only the conversation is owed and the files are damaged", func(w *world) {
			working(w)
			w.about("a", func(*facts) { w.cannotSaveConversation = true })
			w.stop("a")
			w.about("a", func(*facts) { w.cannotSaveConversation, w.agents["a"].volume.edits = false, nil })
		}, func(w *world) { w.stop("a") }},
		{"adoption of a container that has died", func(w *world) {
			working(w)
			w.shutDown()
			w.killContainers(false)
		}, func(w *world) { w.checkout("a") }},
		{"prune", stopped, func(w *world) { w.prune("a") }},
		{"a set-up, and a spare that holds its result", withSetup, func(w *world) {
			w.stop(w.start(""))
			w.edit(w.start(""))
		}},
		{"the set-up of an agent's commit", func(w *world) {
			withSetup(w)
			stopped(w)
		}, func(w *world) {
			w.resume("a")
			w.start("b")
		}},
		{"a job with a set-up and a check", withSetup, func(w *world) {
			w.queueJob()
			w.awaitJobs()
		}},
	}
}

func (w *world) failSaves(fail bool) { w.about("", func(*facts) { w.cannotSave = fail }) }

func TestEveryEffectMayFailOrCrashTheSupervisor(t *testing.T) {
	for _, s := range stories() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			effects := simulate(t, dir, s, func(effect) fault { return none }).seen
			planned, struck := 0, 0
			for i, target := range effects {
				faults := target.faults()
				if testing.Short() {
					if i%3 != 0 {
						continue
					}
					faults = faults[i/3%len(faults):][:1]
				}
				for _, f := range faults {
					in := simulate(t, dir, s, func(e effect) fault {
						if e == target {
							return f
						}
						return none
					})
					planned, struck = planned+1, struck+len(in.struck)
				}
			}
			t.Logf("%d effects, %d faults, of which %d struck", len(effects), planned, struck)
			// How many writes the audit log takes depends on the order of goroutines.
			if struck < planned*9/10 {
				t.Errorf("only %d of %d faults struck", struck, planned)
			}
		})
	}
}

// randomStory has a few actions on two sessions and some jobs.
func randomStory(seed uint64) story {
	actions := []func(*world, string){
		func(w *world, name string) { w.start(name) },
		func(w *world, _ string) { w.edit(w.start("")) },
		func(w *world, name string) { w.attach(name) },
		func(w *world, name string) { w.cancel(name, func() { w.resume(name) }) },
		func(w *world, _ string) { w.upgrade() },
		(*world).runAttached, (*world).idle, (*world).checkout, (*world).steer, (*world).prune, (*world).commitAndSync,
		(*world).stop, (*world).stop, (*world).resume, (*world).resume,
		func(w *world, name string) { w.exit(name, 6) },
		func(w *world, _ string) { w.restart() },
		func(w *world, _ string) { w.queueJob() },
		func(w *world, _ string) { w.stopJobs() },
	}
	return story{before: func(*world) {}, play: func(w *world) {
		random := rand.New(rand.NewPCG(seed, 0))
		w.noSpare = seed%5 == 0
		w.start("a")
		for range 6 {
			name := []string{"a", "a", "a", "b"}[random.IntN(4)]
			w.edit(name)
			actions[random.IntN(len(actions))](w, name)
		}
	}}
}

// randomFaults strikes up to five effects. Which they are depends on the seed, and not on the order of goroutines.
func randomFaults(seed uint64) func(effect) fault {
	left := 5
	return func(e effect) fault {
		random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE(fmt.Append(nil, e)))))
		choices := append(e.faults(), outage, kill)
		if random.IntN(10) == 0 {
			choices = append(choices, wipe)
		}
		if left == 0 || random.IntN(25) > 0 {
			return none
		}
		left--
		return choices[random.IntN(len(choices))]
	}
}

var (
	sequences = flag.Int("sim.sequences", 1000, "how many sequences of several faults to run")
	firstSeed = flag.Uint64("sim.seed", 0, "the seed of the first")
)

func TestSequencesOfFaultsLoseNothingAndLeaveNothing(t *testing.T) {
	const shards = 4
	wanted := *sequences
	if testing.Short() {
		wanted /= 20
	}
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for seed, run := *firstSeed+shard, 0; run*shards < wanted; seed += shards {
				s := randomStory(seed)
				s.before = func(w *world) { w.faults.note("-sim.seed=%d", seed) }
				if in := simulate(t, dir, s, randomFaults(seed)); len(in.struck) >= 2 {
					run++
				}
			}
		})
	}
}
