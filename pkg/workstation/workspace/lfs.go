package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"

	"forge/pkg/git/filter"
	"forge/pkg/git/worktree"
)

const pointerStart = "version https://git-lfs.github.com/spec/v1\n"

// withoutLFSContent drops each unstaged change that would put real content where a pointer belongs, and names the
// files that were really edited. With the filter off, git also reports those that were only touched.
func (s source) withoutLFSContent(ctx context.Context, changes []worktree.Change) (kept []worktree.Change, edited []string, err error) {
	var files []string
	for _, change := range changes {
		if change.Loose && !change.Deleted {
			files = append(files, change.Path)
		}
	}
	inLFS, err := filter.Attributes{Git: s.git, Drivers: []string{"lfs"}}.At(ctx, filter.Worktree, files)
	kept = changes[:0]
	for _, change := range changes {
		file := filepath.Join(s.git.Dir, change.Path)
		if change.Loose && inLFS[change.Path] != "" && isContent(readStart(file)) {
			if change.Mode == worktree.Absent || pointerID(file) != change.ID {
				edited = append(edited, change.Path)
			}
			change.Loose = false
		}
		if change.Staged || change.Loose {
			kept = append(kept, change)
		}
	}
	return kept, edited, err
}

// isContent tells real content from a pointer. An empty file is its own pointer.
func isContent(opening []byte) bool {
	return len(opening) > 0 && !bytes.HasPrefix(opening, []byte(pointerStart))
}

// pointerID returns the id of the blob that git-lfs would make of a file, or nothing if the file cannot be read.
func pointerID(path string) string {
	file, err := os.Open(path) //nolint:gosec // a file that git listed
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return ""
	}
	pointer := fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", pointerStart, hash.Sum(nil), size)
	return plumbing.ComputeHash(plumbing.BlobObject, pointer).String()
}
