package proposal

import (
	"fmt"
	"io"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/checklog"
	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
)

// Sheet is text for a terminal. All that is added to it is made inert.
type Sheet struct {
	Style ui.Style
	out   strings.Builder
}

func (s *Sheet) String() string { return s.out.String() }

// flush moves the text so far to w.
func (s *Sheet) flush(w io.Writer) error {
	defer s.out.Reset()
	_, err := io.WriteString(w, s.String())
	return err
}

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

// plainStart matches a subject that cannot be taken for a note, whatever brackets or blanks an agent finds.
var plainStart = pattern.Lazy(`^[0-9A-Za-z]`)

// Commit adds a commit's line, with a note before its subject. A subject that could pass for a note goes behind the bar of a quote.
func (s *Sheet) Commit(commit inspect.Commit, note string) {
	if !plainStart().MatchString(commit.Subject) {
		note += "│ "
	}
	s.Line(fmt.Sprintf("%.10s %s%s (%s)", commit.ID, note, commit.Subject, commit.Author))
}

func totals(files []inspect.FileStat) string {
	added, deleted := 0, 0
	for _, file := range files {
		added, deleted = added+file.Added, deleted+file.Deleted
	}
	return fmt.Sprintf("%s, +%d -%d", ui.Count(len(files), "file"), added, deleted)
}

// Files adds a diffstat.
func (s *Sheet) Files(heading string, files []inspect.FileStat) {
	s.Heading(heading + ": " + totals(files))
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
		fmt.Fprintf(&s.out, "  %s %s: %s\n", s.Style.Alarm(fmt.Sprintf("%-9s", warning.Kind)), ui.Line(PlaceOf(warning)), ui.Line(warning.Detail))
	}
}

// PlaceOf says where a warning is.
func PlaceOf(warning inspect.Warning) string {
	place := warning.Path
	if warning.Line > 0 && place != "" {
		place += fmt.Sprintf(":%d", warning.Line)
	}
	if warning.Commit != "" {
		place = strings.TrimSpace(fmt.Sprintf("%s in commit %.10s", place, warning.Commit))
	}
	return place
}

// DescribeWarnings returns a sheet that has only the warnings.
func DescribeWarnings(warnings []inspect.Warning) string {
	var s Sheet
	s.warnings(warnings)
	return s.String()
}

// Introduce adds the item's title, state and description.
func (p *Proposal) Introduce(s *Sheet) {
	p.headline(s)
	if strings.TrimSpace(p.Body) != "" {
		s.out.WriteString("\n")
		s.Quote(p.Body)
	}
	p.describeAuthorship(s)
}

func (p *Proposal) headline(s *Sheet) {
	kind, state := "Issue", p.State
	if p.IsPull() {
		kind, state = "PR", fmt.Sprintf("%s, %s into %s, at %.10s", p.State, p.Head, p.Base, p.HeadID)
	}
	s.out.WriteString(s.Style.Bold(ui.Line(fmt.Sprintf("%s #%d: %s", kind, p.ID, p.Title))) + "\n")
	s.Line(state)
	s.Line(Standing(p.Item))
}

// Evidence adds the latest check, the supervisor's account of the session that made the item, and the warnings.
func (p *Proposal) Evidence(s *Sheet) {
	p.describeCheck(s)
	p.describeReceipt(s)
	s.warnings(p.Warnings)
}

func (p *Proposal) describeReceipt(s *Sheet) {
	if receipt := p.Review.Receipt; receipt != nil {
		s.Heading("Receipt")
		for _, line := range receipt.Lines() {
			s.Line(line)
		}
	}
}

// maxLog is how much of a log a sheet has.
const maxLog = 4 << 10

// describeCheck adds the latest check, with the end of its log unless it has passed.
func (p *Proposal) describeCheck(s *Sheet) {
	check := p.Review.Check
	if check == nil {
		return
	}
	s.Heading("Check: " + check.Command)
	switch {
	case check.Commit != p.HeadID:
		s.alarm(fmt.Sprintf("not run on this commit. An earlier one, %.10s, %s. `forge check %d` runs it", check.Commit, check.State, p.ID))
		return
	case check.State == model.CheckPassed:
		s.Line(check.Summary())
	default:
		s.alarm(check.Summary())
		s.Quote(checklog.Shorten(check.Log, maxLog))
	}
	s.finding(check.Evidence)
	for _, name := range check.ProofNames {
		s.Quote(ui.Line(name))
	}
	// A proved PR has a run that failed too, as it should.
	if check.ProofLog != "" && (check.Alarming() || check.Proof == "") {
		s.Line("the run that failed:")
		s.Quote(checklog.Shorten(check.ProofLog, maxLog))
	}
}

// finding adds a check's proof in one line, if one was sought.
func (s *Sheet) finding(evidence model.Evidence) {
	switch {
	case !evidence.Sought():
	case evidence.Alarming():
		s.alarm(evidence.Finding())
	default:
		s.Line(evidence.Finding())
	}
}

// Standing says where an item stands in review.
func Standing(item api.Item) string {
	if item.Standing.From != item.ID {
		return fmt.Sprintf("%s on #%d, which has some of the same commits", item.Standing.State, item.Standing.From)
	}
	return string(item.Standing.State)
}
