package promote

import (
	"forge/pkg/git/inspect"
	"forge/pkg/model"
)

// Status is what became of an item.
type Status string

// The statuses.
const (
	Promoted        Status = "promoted"
	Updated         Status = "updated"
	AlreadyPromoted Status = "already promoted"
	Planned         Status = "planned"
	Skipped         Status = "skipped"
	Failed          Status = "failed"
)

// Result is one object of `forge promote --json`.
type Result struct {
	Number int64          `json:"number"`
	Kind   model.ItemKind `json:"kind"`
	Title  string         `json:"title"`
	Status Status         `json:"status"`
	Reason string         `json:"reason,omitempty"`
	URL    string         `json:"url,omitempty"`
	Basis  model.Basis    `json:"basis,omitempty"`

	Repo      string            `json:"repo,omitempty"`
	Branch    string            `json:"branch,omitempty"`
	Base      string            `json:"base,omitempty"`
	HeadSHA   string            `json:"headSha,omitempty"`
	Commits   []string          `json:"commits,omitempty"`
	Warnings  []inspect.Warning `json:"warnings,omitempty"`
	Receipt   *model.Receipt    `json:"receipt,omitempty"`
	Check     *model.Check      `json:"check,omitempty"`
	Conflicts bool              `json:"conflicts,omitempty"`
}

func (p *plan) fill(result *Result) {
	result.Repo, result.Branch, result.Base, result.Basis = p.journal.Repo, p.journal.Branch, p.journal.Base, p.journal.Basis
	result.HeadSHA, result.Warnings, result.Receipt = p.commit, p.Warnings, p.Review.Receipt
	result.Check = p.Review.CheckOn(p.HeadID)
	for _, commit := range p.outgoing {
		result.Commits = append(result.Commits, commit.ID)
	}
}
