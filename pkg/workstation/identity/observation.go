package identity

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/workstation/workspace"
)

// observation is a repository as this command finds it.
type observation struct {
	repo   *workspace.Repository
	folder gitFolder
	// config and reflog change whenever those files do.
	config, reflog string
}

func observe(repo *workspace.Repository) observation {
	// Git has just read the folder. If it has gone since, the next git says so.
	folder, _ := statGitFolder(repo.CommonDir)
	config := filepath.Join(repo.CommonDir, "config")
	return observation{repo: repo, folder: folder, config: sizeAndTime(config), reflog: sizeAndTime(folder.reflogFile())}
}

func sizeAndTime(file string) string {
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (s observation) digest() string {
	return digest(fmt.Sprintf("%q", []string{s.repo.CommonDir, s.folder.stamp, s.repo.Head, s.config, s.reflog}))
}

func (s observation) history() history { return history{s.repo.Git} }

// update returns r as it is at this observation.
func (s observation) update(ctx context.Context, r record) (record, error) {
	if r.Folder == "" || r.CommonDir != s.repo.CommonDir {
		folder := s.mainWorktree()
		if r.Folder != "" && r.Folder != folder && !slices.Contains(r.Former, r.Folder) {
			r.Former = append(slices.Clip(r.Former), r.Folder)
		}
		r.Folder = folder
	}
	r.CommonDir, r.Stamp, r.Made = s.repo.CommonDir, s.folder.stamp, s.folder.made
	r.Reflog, r.Seen = s.folder.lastReflogLine(), s.digest()
	if r.Config != s.config {
		remote, err := s.history().remote(ctx)
		if err != nil {
			return r, err
		}
		r.Remote, r.Config = remote, s.config
	}
	if s.repo.Head == "" || s.repo.Head == r.Commit {
		return r, nil
	}
	// A damaged history must not keep the user from `stop` or `status`. The record then keeps the commits that it has.
	advanced, root, err := s.history().since(ctx, s.repo.Head, r.Commit)
	if err == nil && advanced {
		r.Commit = s.repo.Head
	}
	if root != "" && !slices.Contains(r.Roots, root) {
		r.Roots = append(slices.Clip(r.Roots), root)
	}
	return r, ctx.Err()
}

// mainWorktree falls back on this worktree if git's folder is kept apart, as that of a submodule is.
func (s observation) mainWorktree() string {
	if filepath.Base(s.repo.CommonDir) == ".git" {
		return filepath.Dir(s.repo.CommonDir)
	}
	return s.repo.Root
}
