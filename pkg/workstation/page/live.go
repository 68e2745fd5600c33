package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/supervisor/events"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/inbox"
)

// liveOverview keeps the supervisor's latest overview, so that no page waits for it and all tabs share one call.
type liveOverview struct {
	open    context.Context
	link    func() control.Link
	changes events.Stream
	tabs    atomic.Int64

	mu      sync.Mutex
	current *watch
}

// watch is one call of WatchInbox.
type watch struct {
	end    context.CancelFunc
	latest atomic.Pointer[api.Overview]
	// failure is set when the call has ended.
	failure atomic.Pointer[error]
}

// watch returns the present one, or starts another if that is spent.
func (l *liveOverview) watch(isSpent func(*watch) bool) *watch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil && !isSpent(l.current) {
		return l.current
	}
	if l.current != nil {
		l.current.end()
	}
	ctx, end := context.WithCancel(l.open)
	l.current = &watch{end: end}
	go l.follow(ctx, l.current)
	return l.current
}

func hasEnded(w *watch) bool { return w.failure.Load() != nil }

// isDoubtful lets a reload try again at once, and with the settings of the latest `forge open`.
func isDoubtful(w *watch) bool {
	return hasEnded(w) || cmp.Or(w.latest.Load(), new(api.Overview)).Doubt != ""
}

func (l *liveOverview) follow(ctx context.Context, w *watch) {
	defer w.end()
	link := l.link()
	defer l.changes.Publish(events.Items())
	_, err := control.Converse(ctx, link, api.WatchInbox, wire.None{}, nil, func(frame wire.Frame) error {
		overview, err := wire.Value[api.Overview](frame)
		if err != nil {
			return err
		}
		w.latest.Store(&overview)
		l.changes.Publish(events.Items())
		return nil
	})
	w.failure.Store(new(cmp.Or(err, errors.New("the supervisor has stopped"))))
}

// each calls body with the overview, at once and whenever something has changed, until it returns false.
func (l *liveOverview) each(ctx context.Context, w *watch, body func(*api.Overview) bool) error {
	for range l.changes.Changes(ctx, events.Items()) {
		if failure := w.failure.Load(); failure != nil {
			return *failure
		}
		if overview := w.latest.Load(); overview != nil && !body(overview) {
			return nil
		}
	}
	return ctx.Err()
}

// get looks for the folders anew, since the supervisor does not see them move.
func (l *liveOverview) get(ctx context.Context, w *watch) (latest *api.Overview, err error) {
	err = l.each(ctx, w, func(overview *api.Overview) bool {
		latest = new(*overview)
		inbox.Locate(l.link().Paths, latest)
		return false
	})
	return latest, err
}

// inUse reports a tab that watches running sessions. One that watches an idle forge keeps nothing up.
func (l *liveOverview) inUse() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tabs.Load() == 0 || l.current == nil {
		return false
	}
	overview := l.current.latest.Load()
	return overview != nil && len(overview.Sessions) > 0
}

// serveEvents tells a tab of each change, with the number of things that wait.
func (p *Pages) serveEvents(w http.ResponseWriter, r *http.Request) {
	p.live.tabs.Add(1)
	defer p.live.tabs.Add(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	reply := http.NewResponseController(w)
	// The tab learns first that the page is served. It may be while the supervisor is not.
	_, _ = fmt.Fprintf(w, "event: instance\ndata: %s\n\n", p.instance)
	_ = reply.Flush()
	// Only a page that the user loads starts a watch again. A tab must not undo a `forge down` on the server.
	_ = p.live.each(r.Context(), p.live.watch(func(*watch) bool { return false }), func(overview *api.Overview) bool {
		_, _ = fmt.Fprintf(w, "data: %d\n\n", len(overview.Entries))
		return reply.Flush() == nil
	})
}
