package workspace

import (
	"context"
	"path/filepath"

	"forge/pkg/git/lfs"
)

// LFSStore returns the folder in which the user's git-lfs keeps content.
func (r *Repository) LFSStore(ctx context.Context) lfs.Store {
	folder, _ := r.Git.Output(ctx, "config", "--get", "lfs.storage")
	switch {
	case folder == "":
		return lfs.Store(filepath.Join(r.CommonDir, "lfs"))
	case filepath.IsAbs(folder):
		return lfs.Store(folder)
	}
	return lfs.Store(filepath.Join(r.CommonDir, folder))
}

// Repository returns the repository whose objects s borrows.
func (s *Scratch) Repository() *Repository { return s.repo }
