package model

import (
	"strings"
	"time"
)

// LacksCommits reports a PR whose commits were not restored with the forge's volume.
func (i Item) LacksCommits() bool {
	return i.Kind == PullRequest && strings.Trim(i.HeadID, "0") == ""
}

// The states of an item.
const (
	Open   = "open"
	Closed = "closed"
	Merged = "merged"
)

// The forge cuts a title of more bytes in silence. A body's characters leave room for a footer within GitHub's 65,536.
const (
	MaxTitle = 255
	MaxBody  = 60000
)

// Item is a PR or an issue.
type Item struct {
	Number int64    `json:"number"`
	Kind   ItemKind `json:"kind"`
	Title  string   `json:"title"`
	Body   string   `json:"body"`
	State  string   `json:"state"`
	// The rest is for a PR.
	Head      string `json:"head"`
	Base      string `json:"base"`
	HeadID    string `json:"headId"`
	MergeBase string `json:"mergeBase"`
	// Attachments are those of Body. They take a request of their own, so a list has none.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Facts are for `gh`, and do not go to the CLI.
	Facts Facts `json:"-"`
}

// Content is what an approval of the item binds.
func (i Item) Content() Content {
	return Content{Head: i.HeadID, Base: i.Base, Title: i.Title, Body: i.Body}
}

// ItemKind tells a PR from an issue.
type ItemKind string

// The kinds of item.
const (
	PullRequest ItemKind = "pr"
	Issue       ItemKind = "issue"
)

// Facts are the things about an item that no rule depends on.
type Facts struct {
	Author    string     `json:"author,omitempty"`
	Labels    []Label    `json:"labels,omitempty"`
	Assignees []string   `json:"assignees,omitempty"`
	Milestone string     `json:"milestone,omitempty"`
	Created   time.Time  `json:"createdAt"`
	Updated   time.Time  `json:"updatedAt"`
	Closed    *time.Time `json:"closedAt,omitempty"`
	Merged    *time.Time `json:"mergedAt,omitempty"`

	BaseID      string `json:"baseRefOid,omitempty"`
	MergeCommit string `json:"mergeCommit,omitempty"`
	// A list leaves these three out.
	Additions    int `json:"additions,omitempty"`
	Deletions    int `json:"deletions,omitempty"`
	ChangedFiles int `json:"changedFiles,omitempty"`
}

// Label is one that a person has put on an item.
type Label struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Color       string `json:"color"`
}

// Draft is a new item. An empty Base means the branch that the session started from.
type Draft struct {
	Kind    ItemKind `json:"kind"`
	Title   string   `json:"title"`
	Body    string   `json:"body"`
	Head    string   `json:"head,omitempty"`
	Base    string   `json:"base,omitempty"`
	IsDraft bool     `json:"isDraft,omitempty"`
}

// Opening is a request for a new PR or issue. It is stored before the forge is asked,
// and kept until the item has its records, so that a crash in between leaves no item without them.
type Opening struct {
	ID string `json:"id"`
	// The item is either a session's, or the copy of an issue on GitHub.
	Session string    `json:"session"`
	Origin  *Origin   `json:"origin,omitempty"`
	Draft   Draft     `json:"draft"`
	At      time.Time `json:"at"`
	// Process names the supervisor that is creating the item, if any.
	Process string `json:"process"`
	// Number is the item's, once that is known.
	Number int64 `json:"number"`
}

// Branch says whose a branch of the forge is.
type Branch struct {
	Name string
	// Session created the branch. It is empty for a branch of the user's.
	Session string
	// Local is the user's own name for their branch. It is empty for a detached HEAD.
	Local string
}
