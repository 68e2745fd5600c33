package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
)

const (
	// footerRows are below the entries: a gap, the reason, the command on two rows, and the keys.
	footerRows = 5
	// maxCell keeps one long name from pushing the titles off the screen.
	maxCell = 24
)

// List is the inbox as a screen, with one entry chosen. It does no I/O.
type List struct {
	overview api.Overview
	// notice is drawn in place of the heading, and shown is false until there is an overview.
	notice string
	shown  bool
	// chosen and top are places among the entries, and page is how many were last drawn.
	chosen, top, page int
}

// Show keeps the choice on the same entry, wherever that is now. The notice is given only once, so it comes before the overview's doubt.
func (l *List) Show(overview api.Overview, notice string) {
	if entry, found := l.Chosen(); found {
		same := func(other api.InboxEntry) bool { return subjectOf(other) == subjectOf(entry) }
		if at := slices.IndexFunc(overview.Entries, same); at >= 0 {
			l.chosen = at
		}
	}
	l.overview, l.notice, l.shown = overview, strings.ReplaceAll(strings.TrimSpace(notice+"\n"+overview.Doubt), "\n", ". "), true
	l.move(0)
}

// Chosen returns false if the list is empty.
func (l *List) Chosen() (api.InboxEntry, bool) {
	if len(l.overview.Entries) == 0 {
		return api.InboxEntry{}, false
	}
	return l.overview.Entries[l.chosen], true
}

func (l *List) move(by int) { l.chosen = max(0, min(l.chosen+by, len(l.overview.Entries)-1)) }

// Action is what a key asks of the list's owner.
type Action int

// The actions.
const (
	Stay Action = iota
	Enter
	Quit
	Interrupt
)

var keyPattern = pattern.Lazy(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b[O]?[ -~]|(?s:.)`)

// Press takes what was typed, up to the first key that asks for an action.
func (l *List) Press(typed string) Action {
	for _, key := range keyPattern().FindAllString(typed, -1) {
		switch key {
		case "\x1b[A", "\x1bOA", "k", "\x10":
			l.move(-1)
		case "\x1b[B", "\x1bOB", "j", "\x0e":
			l.move(1)
		case "\x1b[5~":
			l.move(-l.page)
		case "\x1b[6~", " ":
			l.move(l.page)
		case "\x1b[H", "\x1bOH", "\x1b[1~", "g":
			l.move(-len(l.overview.Entries))
		case "\x1b[F", "\x1bOF", "\x1b[4~", "G":
			l.move(len(l.overview.Entries))
		case "\r", "\n":
			return Enter
		case "q", "\x04":
			return Quit
		case "\x03":
			return Interrupt
		}
	}
	return Stay
}

// Look returns the arguments of the forge command that shows the chosen entry. None of them decides anything unasked.
func (l *List) Look() []string {
	entry, found := l.Chosen()
	running := func(s api.SessionState) bool { return s.Name == entry.Session && s.State == model.Running }
	switch {
	case !found:
		return nil
	case entry.Next[0] == "logs":
		return Arguments(entry.Path, entry.Next...)
	case entry.ID != 0:
		return Arguments(entry.Path, "review", strconv.FormatInt(entry.ID, 10))
	case slices.ContainsFunc(l.overview.Sessions, running):
		return Arguments(entry.Path, "attach", entry.Session)
	}
	return Arguments(entry.Path, "logs", entry.Session)
}

// Draw returns at most so many rows, of at most so many characters. All text in them is inert.
func (l *List) Draw(rows, columns int, style ui.Style, now time.Time) []string {
	if !l.shown {
		return []string{cut("Reading the inbox…", columns)}
	}
	entries := l.overview.Entries
	heading := fmt.Sprintf("forge inbox: %d waiting for you, %s active", len(entries), ui.Count(len(l.overview.Sessions), "session"))
	lines := []string{style.Bold(cut(heading, columns))}
	if l.notice != "" {
		lines[0] = style.Alarm(cut(ui.Line(l.notice), columns))
	}
	l.page = max(1, rows-len(lines)-footerRows)
	l.top = max(0, min(l.top, l.chosen, len(entries)-l.page), l.chosen-l.page+1)
	for i, row := range l.rows(now)[l.top:min(l.top+l.page, len(entries))] {
		if l.top+i == l.chosen {
			lines = append(lines, style.Bold(cut("> "+row, columns)))
		} else {
			lines = append(lines, cut("  "+row, columns))
		}
	}
	lines = append(lines, "")
	keys := "Nothing waits for you. This list stays live, and q quits."
	if entry, found := l.Chosen(); found {
		next := []rune("Next: " + cmp.Or(Next(entry), "none"))
		fits := min(len(next), columns)
		lines = append(lines, cut(ui.Line(entry.Why), columns), string(next[:fits]), cut(string(next[fits:]), columns))
		enter := ""
		if args := l.Look(); args != nil {
			enter = "Enter runs `forge " + args[0] + "`   "
		}
		keys = fmt.Sprintf("%d of %d   Up and Down choose   %sq quits", l.chosen+1, len(entries), enter)
	}
	lines = append(lines, style.Dim(cut(keys, columns)))
	return lines[:min(len(lines), rows)]
}

// rows aligns all entries, so that scrolling moves no column.
func (l *List) rows(now time.Time) []string {
	labels := Labels(l.overview.Repositories)
	cells, widths := make([][]string, len(l.overview.Entries)), make([]int, 4)
	for i, entry := range l.overview.Entries {
		cells[i] = []string{string(entry.Kind), cmp.Or(labels[entry.Slug], entry.Slug), Subject(entry), age(entry, now)}
		for column, cell := range cells[i] {
			cells[i][column] = cut(ui.Line(cell), maxCell)
			widths[column] = max(widths[column], utf8.RuneCountInString(cells[i][column]))
		}
	}
	rows := make([]string, len(cells))
	for i, row := range cells {
		for column, cell := range row {
			rows[i] += fmt.Sprintf("%-*s  ", widths[column], cell)
		}
		rows[i] += ui.Line(l.overview.Entries[i].Title)
	}
	return rows
}

// Subject is an entry's number, or else its session's name.
func Subject(entry api.InboxEntry) string {
	if entry.ID != 0 {
		return fmt.Sprintf("#%d", entry.ID)
	}
	return entry.Session
}

// age is how long an entry has waited, or "" if that is not known.
func age(entry api.InboxEntry, now time.Time) string {
	if entry.Since.IsZero() {
		return ""
	}
	return ui.Age(max(0, now.Sub(entry.Since)))
}

// cut shortens text to so many characters.
func cut(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return string([]rune(text)[:max(0, most-1)]) + "…"
}
