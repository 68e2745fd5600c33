package api

import (
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/issueref"
)

// The calls on PRs and issues. An int64 is an item's ID.
const (
	List wire.Op[Request[wire.None], []Item] = "list"
	// Examine returns all that a review or a promotion needs to know, but the commits.
	Examine wire.Op[Request[int64], ItemDetails] = "examine"
	// Survey is List that first streams the ItemDetails, without comments, of the items that wait for promotion.
	Survey wire.Op[Request[wire.None], []Item] = "survey"
	// Pack sends git objects from the forge, as a stream.
	Pack wire.Op[Request[PackRequest], wire.None] = "pack"
	// Show records what the reviewer has been shown.
	Show    wire.Op[Request[ShowRequest], wire.None]    = "show"
	Judge   wire.Op[Request[VerdictRequest], Item]      = "judge"
	Journal wire.Op[Request[JournalRequest], wire.None] = "journal"
	// Conclude leaves the back-link of a promoted item, and closes the item unless it has changed since.
	Conclude wire.Op[Request[int64], Item] = "conclude"
)

// Standing is what the reviews say about an item as it is now.
type Standing struct {
	State ReviewState `json:"state"`
	// From is the item whose verdict decides this. It differs where an objection has followed the commits.
	From int64 `json:"from"`
}

// ReviewState is an item's Standing in one word.
type ReviewState string

// The states.
const (
	Unreviewed       ReviewState = "unreviewed"
	Approved         ReviewState = "approved"
	Voided           ReviewState = "approval voided"
	ChangesRequested ReviewState = "changes requested"
)

// Blocked reports whether only a new approval can let the item through.
func (s Standing) Blocked() bool { return s.State == Voided || s.State == ChangesRequested }

// ItemDetails is an item with its surroundings.
type ItemDetails struct {
	Item
	Comments []guestapi.Remark `json:"comments"`
	// BaseID is the commit that a PR is compared with, and LocalBase the user's name for its branch, if it has one.
	BaseID    string `json:"baseId"`
	LocalBase string `json:"localBase"`
	// Session opened the item, and began with the user's Uncommitted work.
	Session     string            `json:"session"`
	Uncommitted model.Uncommitted `json:"uncommitted,omitempty"`
	// UserTips are those of the user's branches in the forge, and LastNumber is the highest that an item has there.
	UserTips   []string `json:"userTips"`
	LastNumber int64    `json:"lastNumber"`
	// StandIns maps each root commit that stands in for one of the user's to that commit, or to "" if there was none.
	StandIns map[string]string `json:"standIns"`
	// Promotions holds those of the repository's items that are on GitHub, by their number in the forge.
	Promotions map[int64]model.Promotion `json:"promotions"`
	// Branches are those that forge has made on GitHub for other PRs.
	Branches []PromotedBranch `json:"branches,omitempty"`
	// Origins holds the issues that came from GitHub, likewise.
	Origins map[int64]model.Origin `json:"origins"`
	// Objections are all that stand in the repository, since a push takes more than the PR's own commits.
	Objections []Objection `json:"objections"`
}

// PromotedBranch is the branch on GitHub of the PR with an ID. Twins has only the commits that the examined PR shares with it.
type PromotedBranch struct {
	ID    int64             `json:"id"`
	Repo  string            `json:"repo"`
	Name  string            `json:"name"`
	Twins map[string]string `json:"twins,omitempty"`
}

// Objection is a request for changes or a voided approval, with those of its commits that no later approval covers.
type Objection struct {
	Standing
	// Commits have the ids that they have in the forge's repository Slug, whose stand-ins are StandIns.
	Commits  []string          `json:"commits"`
	Slug     string            `json:"slug"`
	StandIns map[string]string `json:"standIns"`
}

// PackRequest asks for what Want reaches and Haves do not.
type PackRequest struct {
	Slug  string   `json:"slug"`
	Want  string   `json:"want"`
	Haves []string `json:"haves"`
	// More are further commits that are wanted.
	More []string `json:"more,omitempty"`
}

// ShowRequest is an item's content as it was displayed.
type ShowRequest struct {
	ID      int64         `json:"id"`
	Content model.Content `json:"content"`
}

// VerdictRequest is a verdict or a comment.
type VerdictRequest struct {
	ID      int64          `json:"id"`
	Kind    model.Decision `json:"kind"`
	Message string         `json:"message"`
	// On is the content that this command displayed. Without it, the verdict is on what was last shown.
	On *model.Content `json:"on"`
}

// JournalRequest is the next state of an item's promotion.
type JournalRequest struct {
	ID        int64           `json:"id"`
	Promotion model.Promotion `json:"promotion"`
}

// Numbers tells the forge's numbers from GitHub's in the item's commit messages.
// destination is the repository on GitHub, as a promotion names it, or empty if it is not known yet.
func (d ItemDetails) Numbers(destination string) issueref.Forge {
	isThere := func(repo string) bool { return destination == "" || strings.EqualFold(repo, destination) }
	numbers := issueref.Forge{Last: d.LastNumber, Slug: d.Slug}
	for number, origin := range d.Origins {
		repo := strings.TrimPrefix(origin.Host+"/"+origin.Repo, "github.com/")
		// The agent that worked on a copy has read the original's number.
		if isThere(repo) && (origin.Number == number || number == d.Review.Fixes) {
			numbers.Shared = append(numbers.Shared, origin.Number)
		}
	}
	for number, promotion := range d.Promotions {
		if isThere(promotion.Repo) && promotion.Number == number {
			numbers.Shared = append(numbers.Shared, number)
		}
	}
	return numbers
}

// Waiting reports whether an item has something left to go to GitHub. A PR that was merged in the forge still has.
func (i Item) Waiting() bool {
	promotion := i.Review.Promotion
	if i.Review.Origin != nil {
		return false
	}
	if i.State == model.Closed {
		return promotion != nil && promotion.Published && !promotion.Concluded
	}
	return promotion == nil || !promotion.Concluded || promotion.Content != i.Content()
}

// Revised reports whether an open item has changed since changes were requested on it, so that it is the user's turn again.
func (i Item) Revised() bool {
	verdict := i.Review.Verdict
	return verdict != nil && verdict.Decision == model.RequestChanges && verdict.On != i.Content() &&
		i.State == model.Open && !i.LacksCommits()
}

// Promoted reports whether GitHub has the item as it is now.
func (i Item) Promoted() bool {
	promotion := i.Review.Promotion
	return promotion != nil && promotion.Published && promotion.Content == i.Content()
}
