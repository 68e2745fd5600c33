// Package events tells whoever waits for the supervisor's state that it has changed, so that nobody polls.
// An event carries no data: its receiver reads the state anew, and so can neither fall behind nor hold up the sender.
package events

import (
	"context"
	"slices"
	"sync"
)

// Topic is a part of the state.
type Topic struct{ kind, session string }

// Session is a session's record, its phase and tunnel, and the grants that it waits for.
func Session(name string) Topic { return Topic{"session", name} }

// Sessions is the Session of every name.
func Sessions() Topic { return Topic{kind: "session"} }

// Items is the index of PRs and issues.
func Items() Topic { return Topic{kind: "items"} }

// Log is a session's audit log.
func Log(name string) Topic { return Topic{"log", name} }

// Jobs is every job.
func Jobs() Topic { return Topic{kind: "jobs"} }

// Stream carries the events of one supervisor. The zero value is ready for use.
type Stream struct {
	mu        sync.Mutex
	receivers map[chan struct{}][]Topic
}

// Publish says that a topic has changed. It never blocks.
func (s *Stream) Publish(topic Topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for changed, topics := range s.receivers {
		wanted := slices.Contains(topics, topic) || slices.Contains(topics, Topic{kind: topic.kind})
		if wanted && len(changed) == 0 {
			changed <- struct{}{}
		}
	}
}

// Changes runs a loop's body at once, and again whenever one of topics has changed since the body last began.
// The loop ends with ctx.
func (s *Stream) Changes(ctx context.Context, topics ...Topic) func(body func() bool) {
	return func(body func() bool) {
		changed := make(chan struct{}, 1)
		s.mu.Lock()
		if s.receivers == nil {
			s.receivers = map[chan struct{}][]Topic{}
		}
		s.receivers[changed] = topics
		s.mu.Unlock()
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.receivers, changed)
		}()
		for body() {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}
