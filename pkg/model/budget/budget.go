// Package budget bounds what a session may use. It counts outside the sandbox, so an agent and its subagents share one.
package budget

import (
	"fmt"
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
