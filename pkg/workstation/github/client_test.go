package github

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"forge/pkg/model"
	"forge/pkg/workstation/github/fakegithub"
)

func TestConnect(t *testing.T) {
	w := newWorld(t)
	client, err := Connect(t.Context(), "ghe.example", w.options())
	if err != nil || client.Login() != fakegithub.Login || w.hub.Requests()[0].Host != "ghe.example" {
		t.Fatalf("got %v after %+v", err, w.hub.Requests())
	}
	_, err = Connect(t.Context(), "other.example", w.options())
	w.wantProblem(err, "gh auth login --hostname other.example")
	t.Setenv("GH_TOKEN", "expired")
	_, err = Connect(t.Context(), dotCom, w.options())
	w.wantProblem(err, "gh auth login")
}

func TestWritesAreASecondApart(t *testing.T) {
	w := newWorld(t)
	client := w.connect()
	_, err := client.CreateIssue(t.Context(), home, content)
	w.must(err)
	_, err = client.Update(t.Context(), home, model.Issue, 1, Content{Title: "New"})
	w.must(err)
	seen := w.hub.Requests()
	if gap := seen[2].Time.Sub(seen[1].Time); gap != time.Second || len(w.waits) > 0 || w.hub.Items("o/r")[0].Title != "New" {
		t.Errorf("the gap was %v, and the waits %v", gap, w.waits)
	}
}

func TestRateLimitsAreObeyed(t *testing.T) {
	for name, c := range map[string]struct {
		limit fakegithub.Limit
		want  []time.Duration
	}{
		"retry-after": {fakegithub.Limit{For: 7 * time.Second, Status: 429}, []time.Duration{7 * time.Second, 7 * time.Second}},
		"reset":       {fakegithub.Limit{For: 90 * time.Second, Signal: fakegithub.Reset}, []time.Duration{90 * time.Second, 90 * time.Second}},
		"unstated":    {fakegithub.Limit{For: time.Minute, Signal: fakegithub.Unstated}, []time.Duration{time.Minute, 2 * time.Minute}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			opts := w.options()
			opts.Now = func() time.Time { return w.now().Add(time.Hour) }
			client, err := Connect(t.Context(), dotCom, opts)
			w.must(err)
			w.failNext(fakegithub.Fault{Limit: c.limit}, fakegithub.Fault{Limit: c.limit})
			_, err = client.CreateIssue(t.Context(), home, content)
			w.must(err)
			early := slices.ContainsFunc(w.hub.Requests(), func(r fakegithub.Request) bool { return r.TooEarly })
			if early || !slices.Equal(w.waits, c.want) || len(w.hub.Items("o/r")) != 1 {
				t.Errorf("waited %v; saw %+v", w.waits, w.hub.Requests())
			}
		})
	}
}

func TestLongRateLimitGivesTheTimeToRetry(t *testing.T) {
	w := newWorld(t)
	client := w.connect()
	w.failNext(fakegithub.Fault{Limit: fakegithub.Limit{For: time.Hour, Signal: fakegithub.Reset}})
	for range 2 {
		_, err := client.Facts(t.Context(), home)
		w.wantProblem(err, "after 13:00:00 UTC")
	}
	if seen := w.hub.Requests(); len(seen) != 2 || len(w.waits) > 0 {
		t.Errorf("waited %v; saw %+v", w.waits, seen)
	}
	// A new client knows nothing of the limit, and the stand-in notices.
	if _, err := Connect(t.Context(), dotCom, w.options()); err == nil || !w.hub.Requests()[2].TooEarly {
		t.Errorf("got %v after %+v", err, w.hub.Requests())
	}
}

func TestCancelEndsAWait(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.failNext(fakegithub.Fault{Limit: fakegithub.Limit{For: 4 * time.Minute}})
	if _, err := Connect(ctx, dotCom, Options{OnWait: func(time.Duration) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCreationIsNeverRepeatedBlindly(t *testing.T) {
	for name, created := range map[string]bool{"reply lost": true, "interrupted": true, "server error": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			client := w.connect()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			w.failNext(map[string]fakegithub.Fault{
				"reply lost": {Drop: true}, "interrupted": {After: cancel, Drop: true}, "server error": {Status: 502},
			}[name])
			if _, err := client.CreateIssue(ctx, home, content); !errors.Is(err, ErrUnknownOutcome) || len(w.hub.Requests()) != 2 {
				t.Fatalf("got %v after %+v", err, w.hub.Requests())
			}
			if _, found, err := client.Find(t.Context(), home, model.Issue, testMarker, w.now()); err != nil || found != created {
				t.Errorf("found is %t, %v", found, err)
			}
		})
	}
}

func TestReadsAreRetried(t *testing.T) {
	w := newWorld(t)
	client := w.connect()
	w.failNext(fakegithub.Fault{Drop: true}, fakegithub.Fault{Status: 503})
	if facts, err := client.Facts(t.Context(), home); err != nil || facts.DefaultBranch != "main" {
		t.Errorf("got %+v, %v", facts, err)
	}
	w.failNext(slices.Repeat([]fakegithub.Fault{{Status: 500}}, attempts)...)
	_, err := client.Facts(t.Context(), home)
	w.wantProblem(err, "HTTP 500")
}

func TestSilentServerTimesOut(t *testing.T) {
	w := newWorld(t)
	w.hub.Inject(func(fakegithub.Request) fakegithub.Fault {
		return fakegithub.Fault{After: func() { <-t.Context().Done() }}
	})
	opts := w.options()
	opts.Timeout = time.Millisecond
	_, err := Connect(t.Context(), dotCom, opts)
	w.wantProblem(err, "got no answer")
}
