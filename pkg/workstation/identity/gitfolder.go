package identity

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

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
