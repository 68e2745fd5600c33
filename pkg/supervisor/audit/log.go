// Package audit keeps the log of what each session did, in the supervisor's state, where no sandbox can reach it.
package audit

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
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

// Open returns a book on the state. It must be closed before the state is.
func Open(state *store.Store, log *slog.Logger) *Log { return &Log{store: state, log: log} }

// Close writes what it can, and tries no more.
func (b *Log) Close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	_ = b.Flush()
}

// Add enters an event. The caller's own time goes into masking, so that costly text holds up no other session.
func (b *Log) Add(event model.Event) {
	event = Prepare(event)
	b.mu.Lock()
	b.pending = append(b.pending, event)
	count, failing := len(b.pending), b.failure != nil
	b.mu.Unlock()
	switch {
	case failing:
	case count == 1:
		go func() { _ = b.Flush() }()
	case count >= maxBatch:
		_ = b.Flush() // A caller that outruns the disk waits for it.
	}
}

// Flush stores every event added so far.
func (b *Log) Flush() error {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	batch := b.pending
	b.pending = nil
	b.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	err := b.store.AddEvents(batch)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("cannot write to the audit log: %w", err)
		b.pending = append(batch, b.pending...)
	}
	if err != nil && b.failure == nil {
		b.log.Error("the doors are closed", "error", err)
		go b.retry()
	}
	b.failure = err
	if err == nil && len(b.pending) > 0 {
		go func() { _ = b.Flush() }() // Add started no write while the last one had failed.
	}
	return err
}

func (b *Log) retry() {
	for again := true; again; {
		time.Sleep(retryDelay)
		b.mu.Lock()
		closed := b.closed
		b.mu.Unlock()
		again = !closed && b.Flush() != nil
	}
}

// Ready fails for as long as events cannot be stored.
func (b *Log) Ready() error {
	b.mu.Lock()
	failing := b.failure != nil
	b.mu.Unlock()
	if !failing {
		return nil
	}
	return b.Flush()
}

// Prepare returns event as it is stored: with the time, and with its text masked and cut.
func Prepare(event model.Event) model.Event {
	event.Time = time.Now()
	if event.Actor != model.ByAgent || (event.Kind == model.EventModel && event.Verdict == model.Allow && len(event.Tools) == 0) {
		// No agent has chosen these words, and the secret rules take a while to load.
		event.Target, event.Reason = cut(event.Target, maxText), cut(event.Reason, maxText)
		return event
	}
	size := maxText
	if event.Kind == model.EventPage || event.Kind == model.EventLookup {
		size = maxMasked // All of the URL has left, so all of it is kept.
	}
	mask := func(text string) string { return cut(inspect.Mask(cut(text, maxMasked)), size) }
	event.Target, event.Reason, event.Grant = mask(event.Target), mask(event.Reason), mask(event.Grant)
	for i, tool := range event.Tools {
		event.Tools[i] = mask(tool)
	}
	return event
}

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
