package guestapi

// ItemsPath is the door's route to PRs and issues, which `gh` in the sandbox uses.
//
//	GET   ItemsPath             []Item
//	POST  ItemsPath             Draft → Item
//	GET   ItemsPath/N           Item, with its comments
//	PATCH ItemsPath/N           Edit → Item
//	POST  ItemsPath/N/comments  Comment → Item
const ItemsPath = "/forge/items"

// ItemKind tells a PR from an issue.
type ItemKind string

// The kinds of item.
const (
	PullRequest ItemKind = "pr"
	Issue       ItemKind = "issue"
)

// Item is a PR or an issue, with the field names of gh's own JSON.
type Item struct {
	Number   int64     `json:"number"`
	Kind     ItemKind  `json:"kind"`
	Title    string    `json:"title"`
	Body     string    `json:"body"`
	State    string    `json:"state"`
	URL      string    `json:"url"`
	Head     string    `json:"headRefName,omitempty"`
	Base     string    `json:"baseRefName,omitempty"`
	Comments []Comment `json:"comments,omitempty"`
}

// Comment is one comment on an item.
type Comment struct {
	Author string `json:"author,omitempty"`
	Body   string `json:"body"`
}

// Draft is a new item. An empty Base means the branch that the session started from.
type Draft struct {
	Kind  ItemKind `json:"kind"`
	Title string   `json:"title"`
	Body  string   `json:"body"`
	Head  string   `json:"head,omitempty"`
	Base  string   `json:"base,omitempty"`
}

// Edit changes the fields that it sets.
type Edit struct {
	Title string  `json:"title,omitempty"`
	Body  *string `json:"body,omitempty"`
	Base  string  `json:"base,omitempty"`
}

// DraftPrefix starts the title of a draft PR. It is how the forge itself marks one.
const DraftPrefix = "WIP: "
