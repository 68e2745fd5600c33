package session_test

import (
	"testing"
	"testing/synctest"

	"forge/pkg/model"
	"forge/pkg/supervisor/awake"
)

func TestTheStartOfARunOutlastsItsSupervisorAndNotTheRun(t *testing.T) {
	play := func(w *world) {
		mark := func() awake.Mark {
			synctest.Wait()
			found, _ := model.Setting[awake.Mark]("start of a").Get(w.boot().store)
			return found
		}
		first := mark()
		w.upgrade()
		if later := mark(); first.At.IsZero() || later != first {
			w.fail("the mark %v has become %v", first, later)
		}
		w.stop("a")
		if left := mark(); !left.At.IsZero() {
			w.fail("the mark %v is left", left)
		}
	}
	simulate(t, t.TempDir(), story{before: func(w *world) { w.start("a") }, play: play}, func(effect) fault { return none })
}
