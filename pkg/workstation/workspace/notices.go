package workspace

import (
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git/worktree"
	"forge/pkg/text/ui"
)

// note adds a notice that ends in paths, if there are any.
func (s *Snapshot) note(text string, paths []string) {
	if len(paths) > 0 {
		s.Notices = append(s.Notices, text+": "+nameSome(paths))
	}
}

// noteClean counts the changes and the other paths that --clean leaves out.
func (s *Snapshot) noteClean(changes []worktree.Change, paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	slices.Sort(paths)
	if count := len(slices.Compact(paths)); count == 1 {
		s.Notices = append(s.Notices, "1 uncommitted change stays behind")
	} else if count > 1 {
		s.Notices = append(s.Notices, fmt.Sprintf("%d uncommitted changes stay behind", count))
	}
}

// nameSome fits any number of hostile names on one line.
func nameSome(paths []string) string {
	const maxNames, maxLength = 8, 120
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	var names []string
	for _, path := range paths[:min(len(paths), maxNames)] {
		if len(path) > maxLength {
			path = "…" + strings.ToValidUTF8(path[len(path)-maxLength:], "")
		}
		names = append(names, ui.Line(path))
	}
	if more := len(paths) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
