package promote

import (
	"fmt"
	"slices"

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
	p.Check(s)
	p.Receipt(s)
	s.Warnings(p.Warnings)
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
	if p.existing.Base != p.journal.Base {
		s.Line(fmt.Sprintf("this replaces the base on GitHub, %s, with %s", p.existing.Base, p.journal.Base))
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
