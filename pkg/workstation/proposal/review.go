package proposal

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/ui"
)

// maxEarly is the longest list that stands before the diff. Of a longer one, only a count does.
const maxEarly = 10

// WriteReview writes all that a verdict is given on. What must not be missed comes first, then the diffs, then the lists.
func (p *Proposal) WriteReview(ctx context.Context, w io.Writer, style ui.Style, drift Drift) error {
	s := &Sheet{Style: style}
	p.headline(s)
	for _, line := range drift.Advice(p.ID) {
		s.alarm(line)
	}
	p.alert(s)
	since := p.describeSince(ctx, s)
	if since != nil && len(since.files) > 0 {
		if err := p.flushWithDiff(ctx, w, s, since.from); err != nil {
			return err
		}
	}
	if strings.TrimSpace(p.Body) != "" || len(p.Attachments) > 0 {
		s.Heading("Description")
		p.quoteWithFiles(s, p.Body, p.Attachments)
	}
	if p.IsPull() {
		s.Heading("The whole diff: " + totals(p.Files))
		if err := p.flushWithDiff(ctx, w, s, p.From); err != nil {
			return err
		}
		s.Files("Changes", p.Files)
		p.listCommits(s, since)
	}
	for _, comment := range p.Comments {
		p.describeComment(s, comment)
	}
	p.describeCheck(s)
	p.describeReceipt(s)
	if p.authorship.size() > maxEarly {
		p.describeAuthorship(s)
	}
	if len(p.Warnings) > maxEarly {
		s.warnings(p.Warnings)
	}
	return s.flush(w)
}

// WriteDiff writes a PR's diff.
func (p *Proposal) WriteDiff(ctx context.Context, w io.Writer, style ui.Style) error {
	if !p.IsPull() {
		return nil
	}
	return inspect.WriteDiff(ctx, p.scratch.Git, p.From, p.HeadID, w, style.Colour)
}

// flushWithDiff writes what the sheet holds so far, and then a diff to the PR's head.
func (p *Proposal) flushWithDiff(ctx context.Context, w io.Writer, s *Sheet, from string) error {
	s.out.WriteString("\n")
	if err := s.flush(w); err != nil {
		return err
	}
	return inspect.WriteDiff(ctx, p.scratch.Git, from, p.HeadID, w, s.Style.Colour)
}

// alert adds, in a few lines, what speaks against the item.
func (p *Proposal) alert(s *Sheet) {
	switch check := p.Review.Check; {
	case check == nil:
	case check.Commit != p.HeadID:
		s.alarm("the check has not run on this commit")
	case check.State == model.CheckPassed:
		s.Line("the check has passed")
	default:
		s.alarm("the check has " + string(check.State) + ". Its log follows the diff")
	}
	if check := p.Review.CheckOn(p.HeadID); check != nil {
		s.finding(check.Evidence)
	}
	if p.authorship.size() > maxEarly {
		s.alarm("it holds or has dropped work that is not the agent's, listed at the end")
	} else {
		p.describeAuthorship(s)
	}
	if len(p.Warnings) <= maxEarly {
		s.warnings(p.Warnings)
		return
	}
	s.Heading(ui.Count(len(p.Warnings), "warning") + ", listed at the end")
	s.alarm(CountWarnings(p.Warnings))
}

func (a authorship) size() int { return len(a.uncommitted) + len(a.missing) }

// CountWarnings says how many there are of each kind, as in "binary: 12, secret: 1".
func CountWarnings(warnings []inspect.Warning) string {
	counts := map[inspect.Kind]int{}
	for _, warning := range warnings {
		counts[warning.Kind]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", kind, counts[kind]))
	}
	return strings.Join(parts, ", ")
}

func (p *Proposal) listCommits(s *Sheet, since *interdiff) {
	notes := map[string]string{}
	if since != nil {
		for _, commit := range since.added {
			notes[commit.ID] = "[new] "
		}
	}
	s.Heading(ui.Count(len(p.Commits), "commit"))
	for _, commit := range p.Commits {
		s.Commit(commit, notes[commit.ID]+p.Mark(commit.ID))
		s.Quote(strings.TrimPrefix(strings.TrimSpace(commit.Message), strings.TrimSpace(commit.Subject)))
	}
}
