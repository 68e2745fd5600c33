// Package budget bounds what a session may use. It counts outside the sandbox, so an agent and its subagents share one.
package budget

import (
	"fmt"
	"sync"
	"time"

	"github.com/docker/go-units"
)

// Kind is something that a session uses up.
type Kind string

// The kinds. Time is in seconds, and sizes are in bytes.
const (
	Time      Kind = "time"
	Requests  Kind = "requests"
	Tokens    Kind = "tokens"
	Pushed    Kind = "pushed"
	Workspace Kind = "workspace"
	Posts     Kind = "posts"
	// Checkpoints have a cap of their own, so that work can be saved past every other limit.
	CheckpointBytes Kind = "checkpoint bytes"
	CheckpointRefs  Kind = "checkpoint refs"
)

// Amounts holds a number for each kind. As limits, a missing one or 0 means none.
type Amounts map[Kind]int64

// Defaults returns the limits that a user has not set. With nobody watching, every one is finite.
func Defaults(unattended bool) Amounts {
	limits := Amounts{Pushed: 4 * units.GiB, Workspace: 50 * units.GiB, Posts: 500, CheckpointBytes: 20 * units.GiB, CheckpointRefs: 20_000}
	if unattended {
		limits[Time], limits[Requests], limits[Tokens] = int64((8 * time.Hour).Seconds()), 2_000, 100_000_000
	}
	return limits
}

// Describe names a limit, and the way to raise it.
func Describe(kind Kind, limit int64) string {
	size := units.BytesSize(float64(limit))
	switch kind {
	case Time:
		return fmt.Sprintf("its time limit of %s (--timeout)", time.Duration(limit)*time.Second)
	case Requests:
		return fmt.Sprintf("its limit of %d model requests (--max-requests)", limit)
	case Tokens:
		return fmt.Sprintf("its limit of %d tokens (--max-tokens)", limit)
	case Pushed:
		return fmt.Sprintf("its limit of %s pushed (FORGE_MAX_PUSH)", size)
	case Workspace:
		return fmt.Sprintf("its workspace limit of %s (FORGE_MAX_WORKSPACE)", size)
	case Posts:
		return fmt.Sprintf("its limit of %d PRs, issues and comments (FORGE_MAX_POSTS)", limit)
	case CheckpointBytes:
		return fmt.Sprintf("its limit of %s of checkpoints", size)
	}
	return fmt.Sprintf("its limit of %d checkpoints", limit)
}

// Exceeded is a limit that a session has gone past.
type Exceeded struct {
	Kind  Kind
	Limit int64
}

func (e *Exceeded) Error() string { return "the session has reached " + Describe(e.Kind, e.Limit) }

// Meter counts one run of a session.
type Meter struct {
	limits  Amounts
	onLimit func(*Exceeded)

	mu   sync.Mutex
	used Amounts
}

// NewMeter starts from what has been used already. onLimit is called each time that a limit is passed.
func NewMeter(limits, used Amounts, onLimit func(*Exceeded)) *Meter {
	return &Meter{limits: limits, used: used, onLimit: onLimit}
}

// Spend counts an amount, and fails if that takes the total past the limit. Counting comes first,
// so that requests made at the same moment cannot each fit into what is left.
func (m *Meter) Spend(kind Kind, amount int64) error {
	m.mu.Lock()
	m.used[kind] += amount
	used := m.used[kind]
	m.mu.Unlock()
	return m.Check(kind, used)
}

// Check fails if a total that is measured elsewhere is past the limit.
func (m *Meter) Check(kind Kind, total int64) error {
	if limit := m.limits[kind]; limit > 0 && total > limit {
		exceeded := &Exceeded{Kind: kind, Limit: limit}
		m.onLimit(exceeded)
		return exceeded
	}
	return nil
}

// Restore counts what was used before the meter was made.
func (m *Meter) Restore(used Amounts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for kind, amount := range used {
		m.used[kind] += amount
	}
}
