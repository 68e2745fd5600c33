package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/index"
	"forge/pkg/supervisor/store"
)

func TestAWatchHearsOfEachItemAndKeepsNoSupervisorAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(errs ...error) {
			t.Helper()
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
		}
		state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
		must(err)
		defer func() { must(state.Close()) }()
		s := &supervisor{store: state, log: slog.New(slog.DiscardHandler)}
		ctx, exit := context.WithCancel(t.Context())
		s.exit = exit
		dial := func() net.Conn {
			near, far := net.Pipe()
			go func() {
				s.calls.Add(1)
				defer s.calls.Add(-1)
				s.handlers(api.Identity{}).Serve(ctx, far)
			}()
			return near
		}
		host := api.Host{Engine: model.Endpoint{Host: "engine"}}
		forge := giteatest.NewServer().Open(state, func(_ context.Context, _ string, do func() error) error { return do() })
		keeper := index.Keep(index.Services{Store: state, Forge: forge, Name: host.Engine.Host, Log: s.log})
		defer keeper.Close()
		repo, err := forge.EnsureRepository(ctx, "app-copy")
		must(err, state.AddNoHistoryCopy("app", "app-copy"))
		issue, err := repo.OpenFor(ctx, "calm", model.Draft{Kind: model.Issue, Title: "Idea"})
		must(err)
		time.Sleep(time.Minute)

		frames, ended := make(chan wire.Frame, 100), make(chan error)
		go func() {
			_, err := api.WatchInbox.Call(t.Context(), dial(), api.Request[wire.None]{Host: host}, wire.Exchange{
				OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
					frames <- frame
					return nil
				},
			})
			ended <- err
		}()
		expect := func(after string, want int) {
			t.Helper()
			if time.Sleep(time.Minute); len(frames) != want {
				t.Errorf("after %s there have been %d frames, want %d", after, len(frames), want)
			}
		}
		expect("the start", 1)
		must(state.AddEvents([]model.Event{{Session: "calm"}}))
		expect("a line of the audit log", 1)
		must(repo.AsOwner().Edit(ctx, issue, guestapi.Edit{Body: new("Text that no overview has")}))
		expect("an edit", 2)

		summaries, err := api.Summaries.Call(ctx, dial(), api.Request[string]{Host: host, Args: "app-copy"}, wire.Exchange{})
		want := api.Summary{ID: 100001, Session: "calm", Slug: "app", Standing: api.Standing{State: api.Unreviewed, From: 100001}}
		if must(err); len(summaries) != 1 || summaries[1] != want {
			t.Errorf("the summaries are %+v", summaries)
		}

		other := dial()
		synctest.Wait()
		if s.exitIfIdle(ctx); ctx.Err() != nil {
			t.Error("the supervisor has ended during a call")
		}
		must(other.Close())
		time.Sleep(idleTimeout + time.Minute)
		s.exitIfIdle(ctx)
		if err := <-ended; !wire.IsBroken(err) {
			t.Errorf("the watch has ended with %v", err)
		}
	})
}

func TestAWatchIsInDoubtUntilItHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = state.Close() }()
		s := &supervisor{store: state, log: slog.New(slog.DiscardHandler)}
		s.closing.Store(true) // So no engine can be had.
		forge := giteatest.NewServer().Open(state, func(_ context.Context, _ string, do func() error) error { return do() })
		if _, err := forge.EnsureRepository(t.Context(), "app"); err != nil {
			t.Fatal(err)
		}
		near, far := net.Pipe()
		go s.handlers(api.Identity{}).Serve(t.Context(), far)
		request, overviews := api.Request[wire.None]{Host: api.Host{Engine: model.Endpoint{Host: "engine"}}}, make(chan api.Overview, 100)
		go func() {
			_, _ = api.WatchInbox.Call(t.Context(), near, request, wire.Exchange{
				OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
					overview, err := wire.Value[api.Overview](frame)
					overviews <- overview
					return err
				},
			})
		}()
		expect := func(after string, inDoubt bool) {
			t.Helper()
			if time.Sleep(time.Minute); len(overviews) == 0 {
				t.Fatalf("after %s there is no overview", after)
			}
			var last api.Overview
			for len(overviews) > 0 {
				last = <-overviews
			}
			if (last.Doubt != "") != inDoubt {
				t.Errorf("after %s the doubt is %q", after, last.Doubt)
			}
		}
		expect("the start", true)
		if err := state.AddNoHistoryCopy("app", "app-copy"); err != nil {
			t.Fatal(err)
		}
		state.Stream.Publish(events.Items())
		expect("a change", true)
		keeper := index.Keep(index.Services{Store: state, Forge: forge, Name: "engine", Log: s.log})
		defer keeper.Close()
		keeper.Writing("app")()
		keeper.Writing("app-copy")()
		expect("the index is read", false)
	})
}
