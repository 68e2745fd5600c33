package session_test

import (
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
)

// spare waits for the background to come to rest, and returns the box that runs with no checkout, and the result that it holds.
func (w *world) spare() (box, holds string) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for key := range w.guests.Range {
		if g := key.(*guest); g.life.Err() == nil && g.volume.checkout == nil {
			box, holds = g.box, g.volume.staged
		}
	}
	return box, holds
}

func (w *world) boxOf(name string) string {
	record, _ := w.boot().store.Session(name)
	return record.Box
}

func TestWhoTakesTheSpareAndWhatItHolds(t *testing.T) {
	// attached leaves the user at a session that has run for five seconds, until leave is called.
	attached := func(w *world, name string) (leave func()) {
		request := w.startRequest(name)
		request.Detached = false
		var running sync.WaitGroup
		running.Go(func() { w.startWith(request) })
		time.Sleep(5 * time.Second)
		return func() {
			w.exit(name, 0)
			running.Wait()
		}
	}
	takes := func(w *world, request api.StartRequest, wanted bool) {
		spare, _ := w.spare()
		if took := w.boxOf(w.startWith(request)) == spare; spare == "" || took != wanted {
			w.fail("that %s took the spare %q is %t", request.Name, spare, took)
		}
	}
	stays := func(w *world, act func()) {
		before, _ := w.spare()
		act()
		if after, _ := w.spare(); before == "" || after != before {
			w.fail("the spare %q has become %q", before, after)
		}
	}
	ofJob := func(w *world, name string) api.StartRequest {
		request := w.startRequest(name)
		request.Turn.ID = "turn"
		return request
	}
	for name, play := range map[string]func(*world){
		"a named session and a job take it": func(w *world) {
			takes(w, w.startRequest("b"), true)
			takes(w, ofJob(w, "c"), true)
		},
		"a resume takes it, and its result stays out of the next": func(w *world) {
			w.edit("a")
			w.stop("a")
			spare, _ := w.spare()
			w.resume("a")
			if _, holds := w.spare(); w.boxOf("a") != spare || holds != head+wholeResult {
				w.fail("the resume is in %s, and not %s, or the next spare holds %q", w.boxOf("a"), spare, holds)
			}
		},
		"a session without history does not": func(w *world) {
			request := w.startRequest("b")
			request.NoHistory = true
			takes(w, request, false)
			w.start("c")
			without, _ := w.boot().store.Session("b")
			request = ofJob(w, "reviewer")
			request.From = &model.BaseCommit{ForgeSlug: without.ForgeSlug, RepositoryID: without.RepositoryID, Base: without.Base, Commit: head}
			takes(w, request, false)
		},
		"a job leaves one that does not fit": func(w *world) {
			request := ofJob(w, "b")
			request.Limits.Memory = 1 << 30
			stays(w, func() { takes(w, request, false) })
		},
		"a name that is taken leaves it": func(w *world) { stays(w, func() { w.start("a") }) },
		"the next waits for the user's session, and no job's takes its place": func(w *world) {
			defer attached(w, "b")()
			w.startWith(ofJob(w, "c"))
			if spare, _ := w.spare(); spare != "" {
				w.fail("a spare is filled while a session begins")
			}
			time.Sleep(15 * time.Second)
			takes(w, w.startRequest("d"), true)
		},
		"one follows a result that has been evicted": func(w *world) {
			leave := attached(w, "b")
			if err := os.RemoveAll(w.results); err != nil {
				w.fail("%v", err)
			}
			leave()
			takes(w, w.startRequest("c"), true)
		},
		"none follows its removal": func(w *world) {
			leave := attached(w, "b")
			w.boot().sessions.DropSpare()
			leave()
			if spare, _ := w.spare(); spare != "" {
				w.fail("a spare has come after the last was dropped")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := func(w *world) {
				withSetup(w)
				w.start("a")
			}
			simulate(t, t.TempDir(), story{before: before, play: play}, func(effect) fault { return none })
		})
	}
}
