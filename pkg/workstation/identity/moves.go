package identity

import (
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/config"
)

// Moves holds the repositories that have moved, by slug.
type Moves struct{ moved map[string]record }

// ReadMoves finds none in a file that cannot be read. Find reports that.
func ReadMoves(paths config.Paths) Moves {
	known, _ := registry(paths.Identities()).read()
	moves := Moves{moved: map[string]record{}}
	for _, r := range known {
		if len(r.Former) > 0 {
			moves.moved[r.Slug] = r
		}
	}
	return moves
}

// Any reports whether any repository has moved.
func (m Moves) Any() bool { return len(m.moved) > 0 }

// Follow returns where the folder that a session began in is now. If that is gone, it returns the main worktree.
func (m Moves) Follow(slug, folder string) string {
	r, moved := m.moved[slug]
	if !moved {
		return folder
	}
	// One place can lie inside another, so the nearest counts.
	now, nearest := folder, ""
	for _, place := range append(slices.Clip(r.Former), r.Folder) {
		if below, err := filepath.Rel(place, folder); err == nil && filepath.IsLocal(below) && len(place) > len(nearest) {
			now, nearest = filepath.Join(r.Folder, below), place
		}
	}
	if _, err := os.Stat(now); err != nil {
		return r.Folder
	}
	return now
}

func (r record) movedTo(folder string) record {
	if r.Folder != "" && r.Folder != folder && !slices.Contains(r.Former, r.Folder) {
		r.Former = append(slices.Clip(r.Former), r.Folder)
	}
	r.Folder = folder
	return r
}
