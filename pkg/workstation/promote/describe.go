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
			switch inForge := p.reviewed[commit.ID]; {
			case inForge == "":
				note = "[from the base, not this PR] "
			case inForge != commit.ID:
				note = fmt.Sprintf("[%.10s in the forge] ", inForge)
			}
			s.Commit(commit, note+p.Mark(p.reviewed[commit.ID]))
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

// describeReplaced shows what an update writes over, since someone may have written it on GitHub.
func (p *plan) describeReplaced(s *proposal.Sheet) {
	for _, commit := range p.dropped {
		s.Commit(commit, "[leaves the branch] ")
	}
	if p.edit.Base != "" {
		s.Line(fmt.Sprintf("this replaces the base on GitHub, %s, with %s", p.existing.Base.Branch, p.edit.Base))
	}
	if p.edit.Title != "" {
		s.Line("this replaces the title on GitHub, which is now")
		s.Quote(p.existing.Title)
	}
	if p.edit.Body != "" && !p.keepsBody {
		s.Line("this replaces the description on GitHub, which is now")
		s.Quote(p.existing.Body)
	}
}

func (p *plan) steps() []string {
	j := p.journal
	open, end := fmt.Sprintf("open an issue in %s: %s", j.Repo, p.text.Title), fmt.Sprintf("link and close #%d in the forge", p.ID)
	switch {
	case p.Review.Onto != nil:
		open = fmt.Sprintf("that updates %s's PR %s, whose title and description stay", p.existing.User.Login, p.existing.URL)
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
	return append(p.pushSteps(), open, end)
}

func (p *plan) pushSteps() (steps []string) {
	commit, branch := fmt.Sprintf("%.10s", p.commit), fmt.Sprintf("the branch %s of %s", p.journal.Branch, p.journal.HeadRepo)
	if len(p.toSign) > 0 {
		steps = append(steps, fmt.Sprintf("sign %s as %s, which gives new ids to the same trees, messages and authors",
			ui.Count(len(p.toSign), "commit"), p.signer))
		commit += ", once signed,"
	}
	switch {
	case p.move == stay || p.commit == p.lease:
		return append(steps, fmt.Sprintf("push nothing: %s has %s already", branch, commit))
	case p.move == replace:
		return append(steps, fmt.Sprintf("push %s to %s. This replaces %.10s, where forge left it", commit, branch, p.lease))
	case p.lease != "":
		return append(steps, fmt.Sprintf("push %s to %s, as a fast-forward from %.10s", commit, branch, p.lease))
	}
	return append(steps, fmt.Sprintf("push %s to %s", commit, branch))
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

	Repo    string `json:"repo,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Base    string `json:"base,omitempty"`
	HeadSHA string `json:"headSha,omitempty"`
	// ReviewedSHA is the head in the forge. HeadSHA differs if commits were signed, or put on other parents.
	ReviewedSHA string   `json:"reviewedSha,omitempty"`
	Signed      []Signed `json:"signed,omitempty"`
	// Replaces is the commit that the branch held, if the push is no fast-forward.
	Replaces  string            `json:"replaces,omitempty"`
	Commits   []string          `json:"commits,omitempty"`
	Warnings  []inspect.Warning `json:"warnings,omitempty"`
	Receipt   *model.Receipt    `json:"receipt,omitempty"`
	Check     *model.Check      `json:"check,omitempty"`
	Conflicts bool              `json:"conflicts,omitempty"`
}

// Signed is a commit that promote has signed. In a dry run it has no SignedSHA.
type Signed struct {
	ReviewedSHA string `json:"reviewedSha"`
	SignedSHA   string `json:"signedSha,omitempty"`
}

func (p *plan) fill(result *Result) {
	result.Repo, result.Branch, result.Base, result.Basis = p.journal.Repo, p.journal.Branch, p.journal.Base, p.journal.Basis
	result.HeadSHA, result.Warnings, result.Receipt = p.commit, p.Warnings, p.Review.Receipt
	result.Check = p.Review.CheckOn(p.HeadID)
	result.ReviewedSHA, result.Commits, result.Signed = p.HeadID, nil, p.signed
	if p.move == replace {
		result.Replaces = p.lease
	}
	for _, commit := range p.outgoing {
		result.Commits = append(result.Commits, commit.ID)
		if p.signed == nil && p.toSign[commit.ID] {
			result.Signed = append(result.Signed, Signed{ReviewedSHA: p.reviewed[commit.ID]})
		}
	}
}
