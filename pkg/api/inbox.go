package api

import (
	"time"

	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// The calls over what the state knows. They are quick however many items there are.
const (
	// Inbox answers for every repository.
	Inbox wire.Op[Request[wire.None], Overview] = "inbox"
	// WatchInbox sends the Overview as a Data frame, at once and whenever it or any item has changed. It never ends by itself.
	WatchInbox wire.Op[Request[wire.None], wire.None] = "watch inbox"
	// Summaries describes each item of the forge's repository that it names, by the item's number there.
	Summaries wire.Op[Request[string], map[int64]Summary] = "summaries"
)

// Overview is what waits for the user, and what goes on without them.
type Overview struct {
	// Entries has the most urgent first.
	Entries []InboxEntry `json:"entries"`
	// Sessions are those that run, or whose job does.
	Sessions     []SessionState      `json:"sessions"`
	Repositories []RepositorySummary `json:"repositories"`
	// Doubt says why all this is only what was last known, and what to do about that. It is empty otherwise.
	Doubt string `json:"doubt"`
}

// InboxKind says why something waits for the user.
type InboxKind string

// The kinds, from the most urgent.
const (
	InboxUnsaved InboxKind = "unsaved"
	InboxGrant   InboxKind = "grant"
	InboxWaiting InboxKind = "waiting"
	InboxFailed  InboxKind = "failed"
	InboxRevised InboxKind = "revised"
	InboxReview  InboxKind = "review"
	InboxPromote InboxKind = "promote"
)

// InboxEntry is one thing that waits for the user.
type InboxEntry struct {
	// Slug is the repository's, and Path the folder that it was last seen in.
	Slug  string    `json:"slug"`
	Path  string    `json:"path"`
	Kind  InboxKind `json:"kind"`
	Title string    `json:"title"`
	// ID is the item's, and Page the path of its page. Both are empty for an entry about a session alone.
	ID      int64     `json:"id"`
	Page    string    `json:"page"`
	Session string    `json:"session"`
	Why     string    `json:"why"`
	Since   time.Time `json:"since,omitzero"`
	// Next has the arguments of the forge command to run in the repository.
	Next []string `json:"next"`
}

// RepositorySummary is a repository of the user's that is in the forge.
type RepositorySummary struct {
	Slug string `json:"slug"`
	Path string `json:"path"`
	// Copies are the slugs of its repositories in the forge. Those after Slug itself have no history.
	Copies     []string `json:"copies"`
	OpenPulls  int      `json:"openPulls"`
	OpenIssues int      `json:"openIssues"`
}

// Summary is where an item stands, for a list.
type Summary struct {
	ID      int64  `json:"id"`
	Session string `json:"session"`
	// Slug is that of the user's repository.
	Slug     string   `json:"slug"`
	Standing Standing `json:"standing"`
	// Revised says that the item has changed since changes were requested, so that it is the user's turn again.
	Revised bool `json:"revised"`
	// Promoted says that GitHub has the item as it is now.
	Promoted bool `json:"promoted"`
	// Check is that of the present head, if it has one.
	Check model.CheckState `json:"check"`
	// Proof and Flaky are of that check.
	Proof model.Proof `json:"proof"`
	Flaky bool        `json:"flaky"`
}
