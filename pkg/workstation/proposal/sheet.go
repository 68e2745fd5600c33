package proposal

import (
	"fmt"
	"strings"

	"forge/pkg/git/inspect"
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

// Warnings lists warnings, if there are any.
func (s *Sheet) Warnings(warnings []inspect.Warning) {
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
	s.Warnings(warnings)
	return s.String()
}
