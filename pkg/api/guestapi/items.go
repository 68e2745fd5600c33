package guestapi

import (
	"strings"
	"time"

	"forge/pkg/model"
)

// The door's routes for `gh` in the sandbox.
const (
	// ItemsPath leads to the forge's PRs and issues.
	//
	//	GET   ItemsPath                  []Item, newest first
	//	POST  ItemsPath                  Draft → Item
	//	GET   ItemsPath/N?with=PART,…    Item, with those parts. With no query, it has its remarks.
	//	GET   ItemsPath/N/diff, /patch   the text
	//	GET   ItemsPath/N/attachments/ID the file
	//	PATCH ItemsPath/N                Edit → Item
	//	POST  ItemsPath/N/comments       Comment → Item, whose URL is the comment's
	//	POST  ItemsPath/N/close          Comment, which may be empty → Item
	ItemsPath = "/forge/items"
	// GitHubPath has the GET routes of ItemsPath, for the repository on GitHub. Each takes repo=[HOST/]OWNER/NAME.
	// Its list takes kind, state (open, closed or all) and page. A page of issues holds PRs too.
	GitHubPath = "/forge/github"
	// PicturesPath answers a POST of a picture's file with the link by which a text can show it.
	PicturesPath = "/forge/pictures"
	// AboutPath answers GET with an About.
	AboutPath = "/forge/about"
)

// A list of GitHub's items has at most GitHubPages pages, and all but the last have GitHubPageSize items.
const (
	GitHubPageSize = 100
	GitHubPages    = 10
)

// MaxCommits is how many of a PR's commits are listed.
const MaxCommits = 250

// About says where a session stands.
type About struct {
	// Repository is OWNER/NAME in the forge, and URL its page.
	Repository string `json:"repository"`
	URL        string `json:"url"`
	// Login is the Author of the items that this session opens.
	Login string `json:"login"`
	// Refs begins the session's own refs.
	Refs string `json:"refs"`
	// Base is the branch that the session started from, and Local the user's own name for it.
	Base  string `json:"base"`
	Local string `json:"local"`
	Plan  bool   `json:"plan"`
	// GitHub is the HOST/OWNER/NAME that GitHubPath serves, if any.
	GitHub string `json:"github"`
}

// Part is something of an item's that takes further requests to find.
type Part string

// The parts.
const (
	Remarks Part = "remarks"
	Checks  Part = "checks"
	Commits Part = "commits"
	// Sources are the Remarks with all that they refer to: each attached file, and the code of each line.
	Sources Part = "sources"
	// Counts makes sure of the lines and files changed, which lag behind a rebase.
	Counts Part = "counts"
)

// Where a PR stands in review, and the states of a review, in GitHub's words.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	ReviewRequired   = "REVIEW_REQUIRED"
	Commented        = "COMMENTED"
	Dismissed        = "DISMISSED"
)

// Item is a PR or an issue.
type Item struct {
	Number int64          `json:"number"`
	Kind   model.ItemKind `json:"kind"`
	// Title has no DraftPrefix.
	Title string `json:"title"`
	Body  string `json:"body"`
	// State is open, closed or merged.
	State string `json:"state"`
	URL   string `json:"url"`
	model.Facts

	Head    string `json:"headRefName,omitempty"`
	Base    string `json:"baseRefName,omitempty"`
	HeadID  string `json:"headRefOid,omitempty"`
	IsDraft bool   `json:"isDraft,omitempty"`
	// Decision is the supervisor's word on a PR of the forge: Approved, ChangesRequested or ReviewRequired.
	Decision string `json:"reviewDecision,omitempty"`
	// Fork is the owner of a head that is in another repository.
	Fork string `json:"fork,omitempty"`
	// Mergeable is set only by GitHub, and only once it knows.
	Mergeable *bool `json:"mergeable,omitempty"`

	// Attachments are those of Body.
	Attachments []model.Attachment `json:"attachments,omitempty"`

	Remarks []Remark `json:"comments,omitempty"`
	Checks  []Check  `json:"checks,omitempty"`
	Commits []Commit `json:"commits,omitempty"`
}

// Comment is one comment on an item.
type Comment struct {
	Author string `json:"author,omitempty"`
	Body   string `json:"body"`
}

// Remark is a comment, a review, or a review's comment on a line.
type Remark struct {
	Comment
	// Association is the author's tie to the repository, such as OWNER or NONE.
	Association string    `json:"association,omitempty"`
	At          time.Time `json:"at"`
	Edited      bool      `json:"edited,omitempty"`
	URL         string    `json:"url,omitempty"`
	// Review is the state of a review, and Commit what it was given on.
	Review string `json:"review,omitempty"`
	Commit string `json:"commit,omitempty"`
	// These are for a comment on a line.
	Path     string `json:"path,omitempty"`
	Line     uint64 `json:"line,omitempty"`
	Resolved bool   `json:"resolved,omitempty"`
	// Side is OldSide or NewSide, and Code the line as its reviewer saw it, if that is known.
	// Outdated says that the PR's head has something else at that place.
	Side     string  `json:"side,omitempty"`
	Code     *string `json:"code,omitempty"`
	Outdated bool    `json:"outdated,omitempty"`

	Attachments []model.Attachment `json:"attachments,omitempty"`
}

// Check is the latest result of one check on a PR's head.
type Check struct {
	Name string `json:"name"`
	// State is in capitals, such as SUCCESS, FAILURE or PENDING.
	State       string    `json:"state"`
	Description string    `json:"description"`
	URL         string    `json:"url"`
	Started     time.Time `json:"started"`
	Completed   time.Time `json:"completed"`
	// IsRun tells one of GitHub's check runs from a commit status.
	IsRun bool `json:"isRun,omitempty"`
}

// Commit is one of a PR's commits, in the shape that both Gitea and GitHub give it.
type Commit struct {
	ID     string `json:"sha"`
	Detail struct {
		Message   string    `json:"message"`
		Author    Signature `json:"author"`
		Committer Signature `json:"committer"`
	} `json:"commit"`
	Parents []struct {
		ID string `json:"sha"`
	} `json:"parents"`
}

// Signature is who made a commit, and when. An agent can give a commit a date that time.Time refuses.
type Signature struct {
	model.Author
	Date string `json:"date"`
}

// Edit changes the fields that it sets. A draft stays one under a new title.
type Edit struct {
	Title   string  `json:"title,omitempty"`
	Body    *string `json:"body,omitempty"`
	Base    string  `json:"base,omitempty"`
	IsDraft *bool   `json:"isDraft,omitempty"`
}

// DraftPrefix starts the title of a draft PR. It is how the forge itself marks one.
const DraftPrefix = "WIP: "

// CutDraft returns a PR's title without any DraftPrefix, and whether it had one.
func CutDraft(title string) (plain string, isDraft bool) {
	for {
		title = strings.TrimSpace(title)
		rest, marked := strings.CutPrefix(title, strings.TrimSpace(DraftPrefix))
		if !marked || (rest != "" && rest[0] != ' ') {
			return title, isDraft
		}
		title, isDraft = rest, true
	}
}
