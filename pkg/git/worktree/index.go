package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"forge/pkg/git"
)

// EmptyTree is the tree with nothing in it.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// ErrFiles marks a failure to store the worktree's files, as opposed to one in reading the repository.
var ErrFiles = errors.New("cannot store the files")

// Index is an index of forge's own, beside a worktree's real one.
type Index struct {
	git  git.Runner
	path string
}

// NewIndex makes an index at path that holds commit's tree, or nothing if commit is empty.
func NewIndex(ctx context.Context, repo git.Runner, path, commit string) (Index, error) {
	// A split index would put its other half in the repository, and a sparse one would hide paths.
	repo = Configured(repo, "core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false",
		"core.untrackedCache=false", "core.ignoreStat=false", "core.safecrlf=false", "core.compression=1")
	index := Index{repo.With("GIT_INDEX_FILE=" + path), path}
	return index, index.git.Run(ctx, "read-tree", cmp.Or(commit, "--empty"))
}

// Set records entries whose objects exist already.
func (x Index) Set(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var input strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&input, "%s %s\t%s\x00", entry.Mode, entry.ID, entry.Path)
	}
	_, err := x.git.Feed(ctx, input.String(), "update-index", "--add", "--replace", "-z", "--index-info")
	return err
}

// Add records what each path holds now, which is nothing if its file has gone.
// It returns those that it may not read, and those whose names git refuses.
func (x Index) Add(ctx context.Context, paths []string) (unreadable []string, err error) {
	// Git gives up when a file goes or shrinks between its look and its read.
	const attempts = 6
	for range attempts {
		var gone []Entry
		var present strings.Builder
		unreadable = nil
		for _, path := range paths {
			switch err := Probe(filepath.Join(x.git.Dir, path)); {
			case err == nil:
				present.WriteString(path + "\x00")
			case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
				gone = append(gone, Removal(path))
			default:
				unreadable = append(unreadable, path)
			}
		}
		if err = x.Set(ctx, gone); err == nil && present.Len() > 0 {
			var warnings string
			warnings, err = x.git.With("LC_ALL=C").Warnings(ctx, strings.NewReader(present.String()), nil,
				"update-index", "--add", "--remove", "--replace", "-z", "--stdin")
			unreadable = append(unreadable, skippedPaths(warnings)...)
		}
		if err == nil || ctx.Err() != nil {
			return unreadable, err
		}
		// A file that shrinks can kill git, which then leaves its lock.
		_ = os.Remove(x.path + ".lock")
	}
	return nil, fmt.Errorf("%w: %w", ErrFiles, err)
}

// Probe fails unless git can store what is at path. A folder, pipe or socket counts as nothing.
func Probe(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode()&fs.ModeSymlink != 0:
		return err
	case !info.Mode().IsRegular():
		return fs.ErrNotExist
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) //nolint:gosec // a file that git listed
	if err != nil {
		return err
	}
	return file.Close()
}

// Tree sets entries, and writes the index as a tree. It does not look for the blobs, which a partial clone would fetch.
func (x Index) Tree(ctx context.Context, entries ...Entry) (string, error) {
	if err := x.Set(ctx, entries); err != nil {
		return "", err
	}
	return x.git.Output(ctx, "write-tree", "--missing-ok")
}

// Show makes the files of a worktree match the tree loose, and its real index the tree staged.
func Show(ctx context.Context, repo git.Runner, staged, loose string) error {
	if err := Configured(repo, "checkout.workers=0").Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", loose); err != nil || staged == loose {
		return err
	}
	return repo.Run(ctx, "read-tree", "--reset", staged)
}
