package gateway

import (
	"context"
	"sync"
)

// maxAlone is how many requests a session may have at the server while no other wants it.
const maxAlone = 4

// Queue gives fair turns to the sessions that share a server. Ollama serves in order of arrival, so one session
// with many subagents would starve the rest. While two sessions want it, each has one request there.
type Queue struct {
	mu sync.Mutex
	// By session, active counts the requests at the server, and wanting those and the ones that wait.
	active, wanting map[string]int
	// changed is closed when a request leaves.
	changed chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	return &Queue{active: map[string]int{}, wanting: map[string]int{}, changed: make(chan struct{})}
}

func (q *Queue) enter(ctx context.Context, session string) (leave func(), err error) {
	q.mu.Lock()
	q.wanting[session]++
	q.mu.Unlock()
	for {
		q.mu.Lock()
		own, changed := q.active[session], q.changed
		hasTurn := own == 0 || (len(q.wanting) == 1 && own < maxAlone)
		if hasTurn {
			q.active[session]++
		}
		q.mu.Unlock()
		if hasTurn {
			return func() { q.leave(session, q.active, q.wanting) }, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			q.leave(session, q.wanting)
			return nil, ctx.Err()
		}
	}
}

func (q *Queue) leave(session string, counts ...map[string]int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, count := range counts {
		count[session]--
		if count[session] == 0 {
			delete(count, session)
		}
	}
	close(q.changed)
	q.changed = make(chan struct{})
}
