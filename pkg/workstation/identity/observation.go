package identity

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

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

// gitFolder is what the file system says of a repository's common directory.
type gitFolder struct {
	path string
	// stamp outlasts a move within one file system, and nothing else. It is empty if there is too little to go by.
	stamp string
	// made is when git wrote the file "description", which it does once. A move to another file system keeps that.
	// born is when the folder itself was made. Both are nanoseconds, or 0 if not known.
	made, born int64
}

func statGitFolder(path string) (gitFolder, error) {
	folder := gitFolder{path: path}
	inode, born, err := birth(path)
	if err != nil {
		return folder, err
	}
	folder.born = born
	if info, err := os.Lstat(filepath.Join(path, "description")); err == nil {
		folder.made = info.ModTime().UnixNano()
	}
	// An inode's number is used again at once, so it needs a time. Made also changes when another repository is
	// copied over this one. The device is left out, because its number can change at each mount.
	if folder.born != 0 || folder.made != 0 {
		folder.stamp = fmt.Sprint(inode, folder.born, folder.made)
	}
	return folder, nil
}

// existedAt reports whether the repository had been made by then, as far as is known.
func (f gitFolder) existedAt(then time.Time) bool {
	if f.made == 0 && f.born == 0 {
		return true
	}
	return (f.made != 0 && f.made <= then.UnixNano()) || (f.born != 0 && f.born <= then.UnixNano())
}

func (f gitFolder) reflogFile() string { return filepath.Join(f.path, "logs", "HEAD") }

// reflog is the main worktree's. It is empty if git keeps none, or keeps it in a reftable.
func (f gitFolder) reflog() []byte {
	content, _ := os.ReadFile(f.reflogFile())
	return bytes.TrimSpace(content)
}

// lastReflogLine returns a digest, or "" if there is no line.
func (f gitFolder) lastReflogLine() string {
	reflog := f.reflog()
	if len(reflog) == 0 {
		return ""
	}
	return digest(string(reflog[bytes.LastIndexByte(reflog, '\n')+1:]))
}

// isCopyOf reports whether the folder has what a copy of r's would have, and a clone would not.
func (f gitFolder) isCopyOf(r record) bool {
	if f.made != 0 && f.made == r.Made {
		return true
	}
	for line := range bytes.Lines(f.reflog()) {
		if digest(string(bytes.TrimSpace(line))) == r.Reflog {
			return true
		}
	}
	return false
}
