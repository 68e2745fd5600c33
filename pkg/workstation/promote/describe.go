package promote

import (
	"fmt"
	"slices"

	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/proposal"
)

func (p *plan) describe(style ui.Style) string {
	s := &proposal.Sheet{Style: style}
	p.Introduce(s)
	if p.IsPull() {
		s.Files("Changes", p.Files)
		s.Heading(ui.Count(len(p.outgoing), "commit") + " that GitHub does not have")
		for _, commit := range p.outgoing {
			note := ""
			if !p.reviewed[commit.ID] {
				note = "[from the base, not this PR] "
			}
			s.Commit(commit, note)
		}
	}
	p.Evidence(s)
	s.Heading("Plan")
	for _, line := range slices.Concat(p.steps(), p.notes) {
		s.Line(line)
	}
	p.describeReplaced(s)
	return s.String()
}

// describeReplaced quotes what an update writes over, since someone may have edited it on GitHub.
func (p *plan) describeReplaced(s *proposal.Sheet) {
	if p.journal.Number == 0 {
		return
	}
	if p.existing.Base.Branch != p.journal.Base {
		s.Line(fmt.Sprintf("this replaces the base on GitHub, %s, with %s", p.existing.Base.Branch, p.journal.Base))
	}
	for _, part := range []struct{ name, theirs, ours string }{
		{"title", p.existing.Title, p.text.Title}, {"description", p.existing.Body, p.text.Body},
	} {
		if part.theirs != part.ours {
			s.Line("this replaces the " + part.name + " on GitHub, which is now")
			s.Quote(part.theirs)
		}
	}
}

func (p *plan) steps() []string {
	j := p.journal
	open, end := fmt.Sprintf("open an issue in %s: %s", j.Repo, p.text.Title), fmt.Sprintf("link and close #%d in the forge", p.ID)
	switch {
	case j.Number != 0:
		open = "update " + j.URL
	case j.Draft:
		open = fmt.Sprintf("open a draft PR into %s of %s: %s", j.Base, j.Repo, p.text.Title)
	case p.IsPull():
		open = fmt.Sprintf("open a PR into %s of %s: %s", j.Base, j.Repo, p.text.Title)
	}
	if !p.IsPull() {
		return []string{open, end}
	}
	return []string{fmt.Sprintf("push %.10s to the branch %s of %s", p.commit, j.Branch, j.HeadRepo), open, end}
}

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
