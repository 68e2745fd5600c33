package cli

import (
	"time"

	"golang.org/x/text/width"

	"forge/pkg/api"
	"forge/pkg/text/ui"
)

const (
	// activityColumns is the width of the table of activity. activityFixed of them go to its states, times and gaps.
	activityColumns = 100
	activityFixed   = len("ACTIVITY") + len("FOR") + 4*2
	minTextColumns  = 16
)

// activityRows has the sessions whose activity is known, or else nothing.
func activityRows(sessions []api.SessionState) [][]string {
	rows := [][]string{{"NAME", "ACTIVITY", "FOR", "TASK", "LAST ACTION"}}
	names := len("NAME")
	for _, session := range sessions {
		if now := session.Activity; now.State != "" {
			rows = append(rows, []string{session.Name, string(now.State), ui.Age(time.Since(now.Since)), now.Task, now.Action})
			names = max(names, len(session.Name))
		}
	}
	if len(rows) == 1 {
		return nil
	}
	columns := max((activityColumns-activityFixed-names)/2, minTextColumns)
	for _, row := range rows {
		row[3], row[4] = clipLine(row[3], columns), clipLine(row[4], columns)
	}
	return rows
}

// clipLine cuts text so that it fits in so many columns once it is escaped.
func clipLine(text string, columns int) string {
	used, fits := 0, 0
	for at, r := range text {
		if used < columns {
			fits = at
		}
		size := len([]rune(ui.Line(string(r))))
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			size = max(size, 2)
		}
		if used += size; used > columns {
			return text[:fits] + "…"
		}
	}
	return text
}
