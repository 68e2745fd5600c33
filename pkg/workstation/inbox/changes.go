package inbox

import (
	"slices"
	"strings"

	"forge/pkg/api"
)

// What can become of an entry.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
)

// Change is an entry with what has become of it. A removed one is as it last was.
type Change struct {
	api.InboxEntry
	How string
}

// subject is what an entry is about. It stays the same while a PR goes from one kind to the next.
type subject struct {
	slug    string
	id      int64
	command string
}

func subjectOf(entry api.InboxEntry) subject {
	if entry.ID != 0 {
		return subject{slug: entry.Slug, id: entry.ID}
	}
	return subject{slug: entry.Slug, command: strings.Join(entry.Next, " ")}
}

// Changes returns what turns one list of entries into another, with the removals first.
func Changes(before, after []api.InboxEntry) []Change {
	left := map[subject]api.InboxEntry{}
	for _, entry := range before {
		left[subjectOf(entry)] = entry
	}
	var removals, changes []Change
	for _, entry := range after {
		switch old, known := left[subjectOf(entry)]; {
		case !known:
			changes = append(changes, Change{entry, Added})
		case old.Kind != entry.Kind || old.Title != entry.Title || old.Why != entry.Why || old.Path != entry.Path:
			changes = append(changes, Change{entry, Changed})
		}
		delete(left, subjectOf(entry))
	}
	for _, entry := range before {
		if _, gone := left[subjectOf(entry)]; gone {
			removals = append(removals, Change{entry, Removed})
		}
	}
	return slices.Concat(removals, changes)
}
