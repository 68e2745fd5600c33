package api

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// The calls on PRs that are on GitHub.
const (
	// Linked returns, for each target, the forge's PR that was promoted to one on GitHub or goes onto one.
	Linked wire.Op[Request[[]Target], []LinkedPull] = "linked pulls"
	// ImportBase puts a commit on a base branch. It asks for the pack as Run does.
	ImportBase wire.Op[Request[StartRequest], model.BaseCommit] = "import base"
	// AddTwins adds to the twins in a PR's journal.
	AddTwins wire.Op[Request[TwinsRequest], wire.None] = "add twins"
)

// TwinsRequest has entries for Promotion.Twins.
type TwinsRequest struct {
	ID    int64             `json:"id"`
	Twins map[string]string `json:"twins"`
}

// LinkedPull is a PR of the forge that has a counterpart on GitHub. Its ID is 0 if a target names no such PR.
type LinkedPull struct {
	ID      int64             `json:"id"`
	Title   string            `json:"title"`
	Session string            `json:"session"`
	Open    bool              `json:"open"`
	On      model.OutsidePull `json:"on"`
	// Ended says why no job can go on with it.
	Ended *problem.Error `json:"ended,omitempty"`
	// Busy says that a job or the user is at work in its session.
	Busy bool `json:"busy"`
	// Requested says that it has open comments of the user's, or that its last job gave up.
	Requested bool `json:"requested"`
}

// Feedback is what the CLI has read of a PR on GitHub. Its text is outside text, with secrets masked.
type Feedback struct {
	model.OutsidePull
	// Title, Description and From are set for the first job on a PR that forge did not make. From is its head.
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	From        *model.BaseCommit `json:"from,omitempty"`

	// Notes are those that no earlier round has dealt with.
	Notes []Note `json:"notes,omitempty"`
	// Head is the forge's commit for the head on GitHub.
	Head string `json:"head"`
	// Shared says that the branch on GitHub is not forge's own, or has commits of others. It can then only gain commits.
	Shared bool `json:"shared"`
	// Conflict is the forge's branch with GitHub's base, if the PR conflicts with that.
	Conflict *Branch `json:"conflict,omitempty"`
}

// Note is a review thread, a comment or a failed check.
type Note struct {
	// Key stands for it as it reads now, in Review.Answered.
	Key string `json:"key"`
	// Heading is forge's own words.
	Heading string `json:"heading"`
	Text    string `json:"text"`
}
