package ui

import (
	"fmt"
	"strings"
	"time"

	"forge/pkg/text/usertext"
)

// Count gives a number with its noun, whose plural ends in s or es.
func Count(n int, noun string) string { return usertext.Count(n, noun) }

// Some joins the first names of a list, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Age gives a length of time in its largest unit, as in 5m.
func Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}
