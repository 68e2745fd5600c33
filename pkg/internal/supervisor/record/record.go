// Package record keeps the account of what each session did, in the supervisor's state, where no sandbox can reach it.
package record

import (
	"log/slog"
	"strings"
	"time"

	"forge/pkg/internal/git/inspect"
	"forge/pkg/internal/supervisor/store"
)

// Who acted.
const (
	Agent = "agent"
	User  = "user"
	Forge = "forge"
)

// The kinds of event.
const (
	Session    = "session"
	Model      = "model"
	Fetch      = "fetch"
	Read       = "read"
	Push       = "push"
	Checkpoint = "checkpoint"
	PR         = "pr"
	Issue      = "issue"
	Comment    = "comment"
	Edit       = "edit"
	Route      = "route"
	Stall      = "stall"
	Tunnel     = "tunnel"
	Limit      = "limit"
	Grant      = "grant"
	Review     = "review"
	Promotion  = "promotion"
	Failure    = "failure"
	Job        = "job"
	Check      = "check"
	Message    = "message"

	// Host is a tunnel or a site's first page, and Lookup a path asked of a registry. Egress is any refusal of these.
	Host     = "host"
	Page     = "page"
	Lookup   = "lookup"
	Package  = "package"
	Question = "question"
	Egress   = "egress"
)

const (
	// maxText bounds each text of an entry. Up to maxMasked is read first, so that a secret is masked before it is cut.
	maxText   = 400
	maxMasked = 1200
	maxBatch  = 256
)

// Book writes events in the background, so that no request waits for the disk.
type Book struct {
	store *store.Store
	log   *slog.Logger
	queue chan entry
}

// entry is an event, or a request to be told once all before it are written.
type entry struct {
	event   store.Event
	written chan struct{}
}

// Open returns a book on the state. It is flushed before the state is closed.
func Open(state *store.Store, log *slog.Logger) *Book {
	b := &Book{store: state, log: log, queue: make(chan entry, maxBatch)}
	go b.write()
	return b
}

// Add enters an event. The caller's own time goes into masking, so that costly text holds up no other session.
func (b *Book) Add(event store.Event) {
	event = masked(event)
	event.Time = time.Now()
	b.queue <- entry{event: event}
}

// Flush returns once every event added so far is stored.
func (b *Book) Flush() {
	written := make(chan struct{})
	b.queue <- entry{written: written}
	<-written
}

func (b *Book) write() {
	var batch []store.Event
	for next := range b.queue {
		if next.written == nil {
			batch = append(batch, next.event)
		}
		if len(batch) > 0 && (next.written != nil || len(b.queue) == 0 || len(batch) == maxBatch) {
			if err := b.store.AddEvents(batch); err != nil {
				b.log.Error("cannot write to the record", "events", len(batch), "error", err)
			}
			batch = nil
		}
		if next.written != nil {
			close(next.written)
		}
	}
}

func masked(event store.Event) store.Event {
	if event.Actor != Agent || (event.Kind == Model && event.Verdict == store.Allow && len(event.Tools) == 0) {
		// No agent has chosen these words, and the secret rules take a while to load.
		event.Target, event.Reason = cut(event.Target, maxText), cut(event.Reason, maxText)
		return event
	}
	size := maxText
	if event.Kind == Page || event.Kind == Lookup {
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
