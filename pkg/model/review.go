package model

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// CheckOn returns the check of a head, or nil if the latest was of another.
func (r Review) CheckOn(head string) *Check {
	if r.Check == nil || r.Check.Commit != head {
		return nil
	}
	return r.Check
}

// Content is all that an approval binds. An issue has no Head or Base.
type Content struct {
	Head  string `json:"head"`
	Base  string `json:"base"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// Differences names the parts in which two contents differ.
func (c Content) Differences(other Content) string {
	var parts []string
	for _, part := range []struct{ name, a, b string }{
		{"commits", c.Head, other.Head}, {"base", c.Base, other.Base}, {"title", c.Title, other.Title}, {"description", c.Body, other.Body},
	} {
		if part.a != part.b {
			parts = append(parts, part.name)
		}
	}
	return strings.Join(parts, ", ")
}

// Digest tells one content from another, where the whole would be too long.
func (c Content) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", c.Head, c.Base, c.Title, c.Body)))
}

// Decision is what a reviewer says.
type Decision string

// The decisions. A comment is no verdict, and leaves the last one standing.
const (
	Approve        Decision = "approve"
	RequestChanges Decision = "request-changes"
	Comment        Decision = "comment"
)

// Review is the record of one PR or issue. It is kept here, where no account of the forge can write.
type Review struct {
	Shown   *Content `json:"shown,omitempty"`
	Verdict *Verdict `json:"verdict,omitempty"`
	// Earlier holds the requests for changes and voided approvals that Verdict replaced. They still follow their commits.
	Earlier   []Verdict  `json:"earlier,omitempty"`
	Receipt   *Receipt   `json:"receipt,omitempty"`
	Promotion *Promotion `json:"promotion,omitempty"`

	// Check is the latest, which may be of an earlier head.
	Check *Check `json:"check,omitempty"`
	// Origin is set for an issue that was copied from GitHub, and Fixes is the number of the issue that a job made a PR for.
	Origin *Origin `json:"origin,omitempty"`
	Fixes  int64   `json:"fixes,omitempty"`
	// Onto is set for a PR whose commits go onto the branch of a PR on GitHub that forge did not make.
	Onto *OutsidePull `json:"onto,omitempty"`
	// Added lists the PR's commits that were made outside the forge.
	Added []Added `json:"added,omitempty"`
	// Answered has the keys of the reviewer's comments that a revision has dealt with.
	Answered []string `json:"answered,omitempty"`
	// GivenUp says that it was forge that made the PR a draft.
	GivenUp bool `json:"givenUp,omitempty"`
}

// Origin is an issue on GitHub.
type Origin struct {
	// Host, and Repo as OWNER/NAME, are in lower case.
	Host   string `json:"host"`
	Repo   string `json:"repo"`
	Number int64  `json:"number"`
}

// URL is the page.
func (o Origin) URL() string { return fmt.Sprintf("https://%s/%s/issues/%d", o.Host, o.Repo, o.Number) }

// OutsidePull is a PR on GitHub.
type OutsidePull struct {
	Origin
	// HeadRepo, as OWNER/NAME, has its Branch.
	HeadRepo string `json:"headRepo"`
	Branch   string `json:"branch"`
}

// URL is the PR's page.
func (o OutsidePull) URL() string {
	return fmt.Sprintf("https://%s/%s/pull/%d", o.Host, o.Repo, o.Number)
}

// Verdict is the reviewer's latest.
type Verdict struct {
	Decision Decision  `json:"decision"`
	On       Content   `json:"on"`
	At       time.Time `json:"at"`
	// Commits are those that the verdict follows into other PRs.
	Commits []string `json:"commits"`
	// VoidedAt is set once an approved item is seen to differ. Changing it back does not undo that.
	VoidedAt time.Time `json:"voidedAt,omitzero"`
}

// Basis is why an item was let through.
type Basis string

// The bases.
const (
	ByApproval Basis = "approved"
	ByPrompt   Basis = "confirmed"
	ByFlag     Basis = "unreviewed"
)

// Promotion is the journal of an item's way to GitHub. Each write to GitHub is entered before it is made.
type Promotion struct {
	// Marker is random, so that nothing an agent writes can pass for it.
	Marker    string    `json:"marker"`
	StartedAt time.Time `json:"startedAt"`
	// Repo receives the item, and HeadRepo the branch.
	Repo     string `json:"repo"`
	HeadRepo string `json:"headRepo"`
	Branch   string `json:"branch"`
	Base     string `json:"base"`
	Draft    bool   `json:"draft"`

	Content Content `json:"content"`
	Basis   Basis   `json:"basis"`
	// Pushes has the commit that forge last put on Branch, and then those that it has tried since.
	// A branch at any other has been moved by someone else.
	Pushes []string `json:"pushes"`
	// Twins maps a commit of the forge to the one on GitHub that has its files and message, but a signature or other parents.
	// An entry is made before the push, so its commit may never have arrived.
	Twins map[string]string `json:"twins,omitempty"`
	// CreatingAt is set while it is not known whether GitHub has created the item.
	CreatingAt time.Time `json:"creatingAt,omitzero"`
	Number     int64     `json:"number"`
	URL        string    `json:"url"`
	// Published says that GitHub holds Content, and Concluded that the forge's item links to it.
	Published bool `json:"published"`
	Concluded bool `json:"concluded"`
	// ConcludedAt is when it last was. An older journal lacks it.
	ConcludedAt time.Time `json:"concludedAt,omitzero"`
	// PublishedAs and PublishedBase are the Basis and the Content.Base that GitHub last took. They outlast a failed update.
	PublishedAs   Basis  `json:"publishedAs"`
	PublishedBase string `json:"publishedBase"`
	// PublishedText is Content's title and body, likewise. It is nil in an older journal.
	PublishedText *Text `json:"publishedText,omitempty"`
}

// Text is an item's title and description.
type Text struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// Sentence says for the record how an item was let through. It never claims a review that did not take place.
func (b Basis) Sentence() string {
	switch b {
	case ByApproval:
		return "Approved in review."
	case ByPrompt:
		return "Accepted at the prompt, without an approval."
	}
	return "Sent with `--yes`, without a review."
}
