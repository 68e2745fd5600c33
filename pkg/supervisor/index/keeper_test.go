package index

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

var first, second, third = strings.Repeat("a", 40), strings.Repeat("b", 40), strings.Repeat("c", 40)

// rig is one supervisor's Keeper, on a forge in memory whose repository app has a PR from the branch work.
type rig struct {
	*testing.T
	*Keeper
	server *giteatest.Server
	repo   *gitea.Repository
	// unreadable fails each list of items, and requests counts all.
	unreadable atomic.Bool
	requests   atomic.Int64
}

func inBubble(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, server: giteatest.NewServer()}
		state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
		r.must(err)
		r.start(state)
		defer func() {
			r.Close()
			r.must(state.Close())
		}()
		r.push("refs/heads/main", gitwire.ZeroID, first)
		r.push("refs/heads/work", gitwire.ZeroID, second)
		_, err = r.repo.OpenFor(t.Context(), "calm", model.Draft{Kind: model.PullRequest, Title: "Work", Head: "work", Base: "main"})
		r.must(err)
		time.Sleep(time.Minute)
		r.has(second, false)
		test(r)
	})
}

func (r *rig) start(state *store.Store) {
	forge := r.server.Open(state, func(_ context.Context, name string, do func() error) error {
		r.requests.Add(1)
		if name == "forge: GET issues" && r.unreadable.Load() {
			return errors.New("no answer")
		}
		return do()
	})
	r.Keeper = Keep(Services{Store: state, Forge: forge, Name: "engine", Log: slog.New(slog.DiscardHandler)})
	var err error
	r.repo, err = forge.EnsureRepository(r.Context(), "app")
	r.must(err)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) push(ref, from, to string) {
	r.Helper()
	r.must(r.repo.AsOwner().Push(r.Context(), gitwire.Update{Ref: ref, Old: from, New: to}, strings.NewReader("PACK")))
}

// has expects the PR's head in the index, and whether a new supervisor would doubt that.
func (r *rig) has(head string, stale bool) {
	r.Helper()
	items, err := Items(r.Store, "app")
	r.must(err)
	if got := Stale(r.Store, "engine", "app"); len(items) != 1 || items[0].HeadID != head || items[0].Session != "calm" || got != stale {
		r.Fatalf("the index has %+v, and stale is %v", items, got)
	}
}

func TestAPushIsIndexedAtOnceAndACheckpointCostsNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		before := r.requests.Load()
		r.push("refs/forge/calm/1", gitwire.ZeroID, third)
		r.must(r.Refresh(r.Context(), "app"))
		time.Sleep(time.Hour)
		if made := r.requests.Load() - before; made != 1 {
			r.Errorf("a checkpoint and an idle hour made %d requests", made)
		}
		r.push("refs/heads/work", second, third)
		r.must(r.Refresh(r.Context(), "app"))
		r.has(third, true)
		time.Sleep(time.Minute)
		r.has(third, false)
		if !Stale(r.Store, "another engine", "app") {
			r.Error("one forge's index counts for another")
		}
	})
}

func TestWhatTheForgeDoesAfterItsReplyIsIndexed(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.must(r.repo.AsOwner().Comment(r.Context(), 1, "Text"))
		time.Sleep(time.Second)
		r.server.SetRef("app", "refs/heads/work", third)
		time.Sleep(time.Minute)
		r.has(third, false)
	})
}

func TestAWriteStaysMarkedUntilItHasBeenRead(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.unreadable.Store(true)
		r.push("refs/heads/work", second, third)
		time.Sleep(time.Minute)
		if r.Refresh(r.Context(), "app") == nil {
			r.Error("a refresh that failed says nothing")
		}
		r.FlushAndClose(r.Context())
		r.has(second, true)

		r.unreadable.Store(false)
		r.start(r.Store)
		r.must(r.Refresh(r.Context(), "app"))
		r.FlushAndClose(r.Context())
		r.has(third, false)
	})
}

func TestAWriteThatIsUnderWayKeepsTheMark(t *testing.T) {
	inBubble(t, func(r *rig) {
		done := r.Writing("app")
		r.must(r.repo.AsOwner().Comment(r.Context(), 1, "Text"))
		time.Sleep(time.Minute)
		r.has(second, true)
		r.server.SetRef("app", "refs/heads/work", third)
		done()
		time.Sleep(time.Minute)
		r.has(third, false)
	})
}

func TestAVerdictChangesTheIndexAndALookDoesNot(t *testing.T) {
	inBubble(t, func(r *rig) {
		before := r.Store.IndexRevision()
		r.must(r.repo.ChangeReview(1, func(review *model.Review) { review.Shown = &model.Content{Head: second} }))
		if r.Store.IndexRevision() != before {
			r.Error("a page that reloads at each change would never come to rest")
		}
		r.must(r.repo.ChangeReview(1, func(review *model.Review) { review.Verdict = &model.Verdict{Decision: model.Approve} }))
		if items, err := Items(r.Store, "app"); err != nil || items[0].Review.Verdict == nil || r.Store.IndexRevision() == before {
			r.Errorf("the index has %+v, %v", items, err)
		}
	})
}
