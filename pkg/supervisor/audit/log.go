// Package audit keeps the log of what each session did, in the supervisor's state, where no sandbox can reach it.
package audit

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/usertext"
)

const (
	// maxText bounds each text of an entry. Up to maxMasked is read first, so that a secret is masked before it is cut.
	maxText    = 400
	maxMasked  = 1200
	maxBatch   = 256
	retryDelay = 5 * time.Second
)

// Log writes events in the background, so that no request waits for the disk. Events that cannot be written are kept, and tried again.
type Log struct {
	store *store.Store
	log   *slog.Logger
	// writing keeps batches in order.
	writing sync.Mutex

	mu      sync.Mutex
	pending []model.Event
	// failure is why the last write failed.
	failure error
	closed  bool
}

// Open returns the log that is kept in the state. It must be closed before the state is.
func Open(state *store.Store, log *slog.Logger) *Log { return &Log{store: state, log: log} }

// Close writes what it can, and tries no more.
func (l *Log) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	_ = l.Flush()
}

// Add enters an event. The caller's own time goes into masking, so that costly text holds up no other session.
func (l *Log) Add(event model.Event) {
	event = Prepare(event)
	l.mu.Lock()
	l.pending = append(l.pending, event)
	count, failing := len(l.pending), l.failure != nil
	l.mu.Unlock()
	switch {
	case failing:
	case count == 1:
		go l.flushUnlessClosed()
	case count >= maxBatch:
		_ = l.Flush() // A caller that outruns the disk waits for it.
	}
}

// Flush stores every event added so far.
func (l *Log) Flush() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.write()
}

// flushUnlessClosed is for a goroutine, which may get its turn only after the state is closed. It reports whether to try again.
func (l *Log) flushUnlessClosed() (failed bool) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	closed := l.closed
	l.mu.Unlock()
	return !closed && l.write() != nil
}

// write needs l.writing.
func (l *Log) write() error {
	l.mu.Lock()
	batch := l.pending
	l.pending = nil
	l.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	err := l.store.AddEvents(batch)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("cannot write to the audit log: %w", err)
		l.pending = append(batch, l.pending...)
	}
	if err != nil && l.failure == nil {
		l.log.Error("the doors are closed", "error", err)
		go l.retry()
	}
	l.failure = err
	if err == nil && len(l.pending) > 0 {
		go l.flushUnlessClosed() // Add started no write while the last one had failed.
	}
	return err
}

func (l *Log) retry() {
	for again := true; again; {
		time.Sleep(retryDelay)
		again = l.flushUnlessClosed()
	}
}

// Ready fails for as long as events cannot be stored.
func (l *Log) Ready() error {
	l.mu.Lock()
	failing := l.failure != nil
	l.mu.Unlock()
	if !failing {
		return nil
	}
	return l.Flush()
}

// Prepare returns event as it is stored: with the time, and with its text masked and cut.
func Prepare(event model.Event) model.Event {
	event.Time = time.Now()
	if event.Actor != model.ByAgent || (event.Kind == model.EventModel && event.Verdict == model.Allow && len(event.Tools) == 0) {
		// No agent has chosen these words, and the secret rules take a while to load.
		event.Target, event.Reason = usertext.Clip(event.Target, maxText), usertext.Clip(event.Reason, maxText)
		return event
	}
	size := maxText
	if event.Kind == model.EventPage || event.Kind == model.EventLookup {
		size = maxMasked // All of the URL has left, so all of it is kept.
	}
	mask := func(text string) string { return usertext.Clip(inspect.Mask(usertext.Clip(text, maxMasked)), size) }
	event.Target, event.Reason, event.Grant = mask(event.Target), mask(event.Reason), mask(event.Grant)
	for i, tool := range event.Tools {
		event.Tools[i] = mask(tool)
	}
	return event
}
