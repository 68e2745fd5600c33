package inbox

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/text/ui"
)

// Text lays the entries out for reading. A command has a line of its own, so that it can be copied whole.
func Text(overview api.Overview, now time.Time) string {
	labels := Labels(overview.Repositories)
	var out strings.Builder
	for _, entry := range overview.Entries {
		why := entry.Why
		if waited := age(entry, now); waited != "" {
			why += " (" + waited + ")"
		}
		heading := cmp.Or(labels[entry.Slug], entry.Slug) + " " + Subject(entry) + ": " + entry.Title
		fmt.Fprintf(&out, "%-7s  %s\n%9s%s\n", entry.Kind, ui.Line(heading), "", ui.Line(why))
		if next := Next(entry); next != "" {
			fmt.Fprintf(&out, "%9s%s\n", "", next)
		}
	}
	return out.String()
}
