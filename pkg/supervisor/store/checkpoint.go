package store

import (
	"time"

	"forge/pkg/api/guestapi"
)

// Checkpoint is one entry of a session's history.
type Checkpoint struct {
	guestapi.Saved
	At    time.Time `json:"at"`
	About string    `json:"about,omitempty"`
}

// CheckpointID is what a user types for the checkpoint in commit.
func CheckpointID(commit string) string { return commit[:min(len(commit), 8)] }

// History has what is known of a session's checkpoints, oldest first. The forge's refs say which of them exist.
func History(session string) Setting[[]Checkpoint] {
	return Setting[[]Checkpoint]("checkpoints of " + session)
}
