package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"forge/pkg/git/worktree"
)

// takeChanges puts the uncommitted changes that may go in into two trees, and returns them.
func (s *Snapshot) takeChanges(ctx context.Context, changes []worktree.Change) ([]worktree.Change, error) {
	changes, err := s.filterChanges(ctx, changes)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	var staged, loose []worktree.Entry
	var edited []string
	for _, change := range changes {
		if change.Staged {
			staged = append(staged, change.Entry)
		}
		switch {
		case !change.Loose:
		case change.Deleted:
			loose = append(loose, worktree.Removal(change.Path))
		case s.lfs.edited[change.Path]:
			pointer, err := s.cleanLFS(ctx, change)
			if err != nil {
				return nil, err
			}
			loose = append(loose, pointer)
		default:
			edited = append(edited, change.Path)
		}
	}
	index, err := worktree.NewIndex(ctx, s.source.git, filepath.Join(s.temp, "index"), s.Head)
	if err != nil {
		return nil, err
	}
	if err := index.Set(ctx, staged); err != nil {
		return nil, err
	}
	if s.Extras.Staged, err = index.Tree(ctx); err != nil {
		return nil, err
	}
	if err := index.Set(ctx, loose); err != nil {
		return nil, err
	}
	unreadable, err := index.Add(ctx, edited)
	if err != nil {
		return nil, err
	}
	s.note("files that git cannot read or refuses to add stay behind", unreadable)
	s.Extras.Commit = s.Commit
	s.Extras.Loose, err = index.Tree(ctx)
	return changes, err
}

// filterChanges takes out the changes that stay behind, and names them.
func (s *Snapshot) filterChanges(ctx context.Context, changes []worktree.Change) ([]worktree.Change, error) {
	var blobs []string
	for _, change := range changes {
		// What is staged may be a key that the file no longer shows.
		if change.Staged && (change.Loose || change.Deleted) && change.Mode != worktree.Absent && change.Mode != worktree.Gitlink {
			blobs = append(blobs, change.ID)
		}
	}
	stagedKeys, err := keysAmong(ctx, s.source.git, blobs)
	if err != nil {
		return nil, err
	}
	var secrets, repositories []string
	kept := changes[:0]
	for _, change := range changes {
		file := filepath.Join(s.source.git.Dir, change.Path)
		var content []byte
		if !change.Deleted {
			content = readStart(file)
		}
		addsContent := (change.Loose && !change.Deleted) || (change.Staged && change.Mode != worktree.Absent)
		switch {
		case strings.HasSuffix(change.Path, "/"):
			repositories = append(repositories, change.Path)
			continue
		case change.Mode == worktree.Gitlink && isFolder(file):
			// The pinned commit goes in, whichever one is checked out.
			change.Loose = false
		case addsContent && (secretName(path.Base(change.Path)) || holdsKey(content) || stagedKeys[change.ID]):
			secrets = append(secrets, change.Path)
			continue
		}
		if change.Staged || change.Loose {
			kept = append(kept, change)
		}
	}
	s.note("uncommitted secrets stay behind", secrets)
	s.note("untracked repositories stay behind", repositories)
	return kept, nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
