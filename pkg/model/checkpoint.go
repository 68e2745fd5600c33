package model

import "time"

// Checkpoint is one entry of a session's history.
type Checkpoint struct {
	Saved
	At    time.Time `json:"at"`
	About string    `json:"about,omitempty"`
}

// CheckpointID is what a user types for the checkpoint in commit.
func CheckpointID(commit string) string { return commit[:min(len(commit), 8)] }

// MaxDropped bounds a session's list of Dropped.
const MaxDropped = 100

// Dropped is an earlier checkpoint with work that the newest one lacks.
type Dropped struct {
	Commit string `json:"commit"`
	// What describes that work.
	What string `json:"what"`
	// Reset and Crashed say what happened when it went missing.
	Reset   bool `json:"reset,omitempty"`
	Crashed bool `json:"crashed,omitempty"`
}

// Saved is the outcome of Save.
type Saved struct {
	// Commit is the checkpoint, or empty if there was nothing to save.
	Commit string `json:"commit,omitempty"`
	// Head is the checkout's commit, and Branch its branch, if it has them.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Commits counts unpushed commits, and Stashes the entries of the stash.
	Commits int  `json:"commits,omitempty"`
	Stashes int  `json:"stashes,omitempty"`
	Loose   bool `json:"loose,omitempty"`
	// Tags counts the tags and other refs that are no branch, and Operation names what git is in the middle of.
	Tags      int    `json:"tags,omitempty"`
	Operation string `json:"operation,omitempty"`
	// Discarded means that the agent has undone uncommitted changes that came from the user.
	Discarded bool `json:"discarded,omitempty"`
	// Digest is the same for two checkpoints that hold the same work.
	Digest string `json:"digest,omitempty"`
	// Warning says what could not be saved. A workspace with one still holds something that the forge lacks.
	Warning string `json:"warning,omitempty"`
	// Note tells of a damaged repository, or of a file that is large or busy. It is no reason to keep the workspace.
	Note string `json:"note,omitempty"`
}

// Unpushed reports whether the checkpoint holds anything that is neither in the forge's branches nor the user's own.
func (s Saved) Unpushed() bool {
	onlyDiscarded := s.Discarded && !s.Loose && s.Commits+s.Stashes+s.Tags == 0 && s.Operation == ""
	return s.Commit != "" && !onlyDiscarded
}
