package identity

import (
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/config"
)

// Moves holds the repositories that have moved, by slug.
type Moves map[string]record

// ReadMoves finds none in a file that cannot be read. Find reports that.
func ReadMoves(paths config.Paths) Moves {
	known, _ := registry(paths.Identities()).read()
	moves := Moves{}
	for _, r := range known {
		if len(r.Former) > 0 {
			moves[r.Slug] = r
		}
	}
	return moves
}

// Follow returns where the folder that a session began in is now. If that is gone, it returns the main worktree.
func (m Moves) Follow(slug, folder string) string {
	r, moved := m[slug]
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
