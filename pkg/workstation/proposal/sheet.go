package proposal

import (
	"context"
	"fmt"
	"io"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/checklog"
	"forge/pkg/text/ui"
)

// Sheet is text for a terminal. All that is added to it is made inert.
type Sheet struct {
	Style ui.Style
	out   strings.Builder
}

func (s *Sheet) String() string { return s.out.String() }

// Heading starts a section.
func (s *Sheet) Heading(text string) { s.out.WriteString("\n" + s.Style.Bold(ui.Line(text)) + "\n") }

// Line adds one indented line.
func (s *Sheet) Line(text string) { s.out.WriteString("  " + ui.Line(text) + "\n") }

func (s *Sheet) alarm(text string) { s.out.WriteString("  " + s.Style.Alarm(ui.Line(text)) + "\n") }

// Quote adds an agent's own words, behind a bar that keeps them from passing for forge's.
func (s *Sheet) Quote(text string) {
	for line := range strings.Lines(ui.Text(strings.TrimSpace(text))) {
		s.out.WriteString(s.Style.Dim("  │ ") + strings.TrimSuffix(line, "\n") + "\n")
	}
}

// Commit adds a commit's line, with a note before its subject.
func (s *Sheet) Commit(commit inspect.Commit, note string) {
	s.Line(fmt.Sprintf("%.10s %s%s (%s)", commit.ID, note, commit.Subject, commit.Author))
}

// Files adds a diffstat.
func (s *Sheet) Files(heading string, files []inspect.FileStat) {
	added, deleted := 0, 0
	for _, file := range files {
		added, deleted = added+file.Added, deleted+file.Deleted
	}
	s.Heading(fmt.Sprintf("%s: %s, +%d -%d", heading, ui.Count(len(files), "file"), added, deleted))
	for _, file := range files {
		counts, path := fmt.Sprintf("+%d -%d", file.Added, file.Deleted), file.Path
		if file.Binary {
			counts = "binary"
		}
		if file.OldPath != "" {
			path = file.OldPath + " → " + path
		}
		s.Line(fmt.Sprintf("%-12s %s", counts, path))
	}
}

// warnings lists warnings, if there are any.
func (s *Sheet) warnings(warnings []inspect.Warning) {
	if len(warnings) > 0 {
		s.Heading(ui.Count(len(warnings), "warning"))
	}
	for _, warning := range warnings {
		place := warning.Path
		if warning.Line > 0 && place != "" {
			place += fmt.Sprintf(":%d", warning.Line)
		}
		if warning.Commit != "" {
			place = strings.TrimSpace(fmt.Sprintf("%s in commit %.10s", place, warning.Commit))
		}
		fmt.Fprintf(&s.out, "  %s %s: %s\n", s.Style.Alarm(fmt.Sprintf("%-9s", warning.Kind)), ui.Line(place), ui.Line(warning.Detail))
	}
}

// DescribeWarnings returns a sheet that has only the warnings.
func DescribeWarnings(warnings []inspect.Warning) string {
	var s Sheet
	s.warnings(warnings)
	return s.String()
}

// Introduce adds the item's title, state and description.
func (p *Proposal) Introduce(s *Sheet) {
	kind, state := "Issue", p.State
	if p.IsPull() {
		kind, state = "PR", fmt.Sprintf("%s, %s into %s, at %.10s", p.State, p.Head, p.Base, p.HeadID)
	}
	s.out.WriteString(s.Style.Bold(ui.Line(fmt.Sprintf("%s #%d: %s", kind, p.ID, p.Title))) + "\n")
	s.Line(state)
	s.Line(Standing(p.Item))
	if strings.TrimSpace(p.Body) != "" {
		s.out.WriteString("\n")
		s.Quote(p.Body)
	}
	p.describeAuthorship(s)
}

// Evidence adds the latest check, the supervisor's account of the session that made the item, and the warnings.
func (p *Proposal) Evidence(s *Sheet) {
	p.describeCheck(s)
	if receipt := p.Review.Receipt; receipt != nil {
		s.Heading("Receipt")
		for _, line := range receipt.Lines() {
			s.Line(line)
		}
	}
	s.warnings(p.Warnings)
}

// describeCheck adds the latest check, with the end of its log unless it has passed.
func (p *Proposal) describeCheck(s *Sheet) {
	const shown = 4 << 10
	check := p.Review.Check
	if check == nil {
		return
	}
	s.Heading("Check: " + check.Command)
	switch {
	case check.Commit != p.HeadID:
		s.alarm(fmt.Sprintf("not run on this commit. An earlier one, %.10s, %s. `forge check %d` runs it", check.Commit, check.State, p.ID))
	case check.State == model.CheckPassed:
		s.Line(check.Summary())
	default:
		s.alarm(check.Summary())
		s.Quote(checklog.Shorten(check.Log, shown))
	}
}

// Standing says where an item stands in review.
func Standing(item api.Item) string {
	if item.Standing.From != item.ID {
		return fmt.Sprintf("%s on #%d, which has some of the same commits", item.Standing.State, item.Standing.From)
	}
	return string(item.Standing.State)
}

// Summary is all of a review but the diff.
func (p *Proposal) Summary(ctx context.Context, style ui.Style) string {
	s := &Sheet{Style: style}
	p.Introduce(s)
	for _, comment := range p.Comments {
		s.Heading("Comment by " + comment.Author)
		s.Quote(comment.Body)
	}
	p.SinceApproval(ctx, s)
	if p.IsPull() {
		s.Heading(ui.Count(len(p.Commits), "commit"))
		for _, commit := range p.Commits {
			s.Commit(commit, p.Mark(commit.ID))
			s.Quote(strings.TrimPrefix(strings.TrimSpace(commit.Message), strings.TrimSpace(commit.Subject)))
		}
		s.Files("Changes", p.Files)
	}
	p.Evidence(s)
	return s.String()
}

// WriteDiff writes a PR's diff.
func (p *Proposal) WriteDiff(ctx context.Context, w io.Writer, style ui.Style) error {
	if !p.IsPull() {
		return nil
	}
	return inspect.WriteDiff(ctx, p.scratch.Git, p.From, p.HeadID, w, style.Colour)
}

// SinceApproval adds what has changed since the item's approval, if that has been voided.
func (p *Proposal) SinceApproval(ctx context.Context, s *Sheet) {
	if p.Standing != (api.Standing{State: api.Voided, From: p.ID}) {
		return
	}
	was, now := p.Review.Verdict.On, p.Content()
	s.Heading("Changed since the approval")
	if was == now {
		s.Line("it was changed, and then changed back")
	}
	for _, part := range []struct{ name, was, now string }{
		{"title", was.Title, now.Title}, {"base", was.Base, now.Base}, {"description", was.Body, now.Body},
	} {
		if part.was != part.now {
			s.Line("the " + part.name + " was")
			s.Quote(part.was)
			s.Line("and is now")
			s.Quote(part.now)
		}
	}
	if was.Head == now.Head {
		return
	}
	s.Line(fmt.Sprintf("the head was commit %.10s, and is now %.10s", was.Head, now.Head))
	// After a forced push the forge may no longer serve the old head. The two ids then have to do.
	if p.scratch.Receive(ctx, p.source, was.Head, p.BaseID) != nil {
		return
	}
	if added, err := inspect.Commits(ctx, p.scratch.Git, now.Head, []string{was.Head, p.BaseID}); err == nil {
		for _, commit := range added {
			s.Commit(commit, "[new] ")
		}
	}
	if files, err := inspect.Stat(ctx, p.scratch.Git, was.Head, now.Head); err == nil {
		s.Files("Since the approval", files)
	}
}
