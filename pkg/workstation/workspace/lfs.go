package workspace

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"forge/pkg/git/filter"
	"forge/pkg/git/lfs"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/lfsfilter"
	"forge/pkg/model"
)

// lfsContent is the git-lfs content that goes into a sandbox.
type lfsContent struct {
	// users is the user's store, and edits holds what has not been added to that.
	users, edits           lfs.Store
	committed, uncommitted []lfs.Pointer
	// edited marks the files whose content must become a pointer.
	edited map[string]bool
}

// findLFSEdits does the filter's part in `git status`. With the filter off, git also reports a file that was only touched.
// It returns the real changes, and marks the files whose content must become a pointer.
func (s source) findLFSEdits(ctx context.Context, changes []worktree.Change) ([]worktree.Change, map[string]bool, error) {
	var files []string
	for _, change := range changes {
		if change.Loose && !change.Deleted {
			files = append(files, change.Path)
		}
	}
	inLFS, err := filter.Attributes{Git: s.git, Drivers: []string{"lfs"}}.At(ctx, filter.Worktree, files)
	edited := map[string]bool{}
	kept := changes[:0]
	for _, change := range changes {
		file := filepath.Join(s.git.Dir, change.Path)
		if change.Loose && inLFS[change.Path] != "" && lfs.IsContent(readStart(file)) {
			change.Loose = change.Mode == worktree.Absent || pointerID(file) != change.ID
			if change.Loose {
				edited[change.Path] = true
			}
		}
		if change.Staged || change.Loose {
			kept = append(kept, change)
		}
	}
	return kept, edited, err
}

// pointerID returns the id of the blob that git-lfs would make of a file, or nothing if the file cannot be read.
func pointerID(path string) string {
	file, err := os.Open(path) //nolint:gosec // a file that git listed
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	p, err := lfs.Hash(file)
	if err != nil {
		return ""
	}
	return plumbing.ComputeHash(plumbing.BlobObject, []byte(p.String())).String()
}

// cleanLFS does the filter's part in `git add`, on a store of the snapshot's own.
func (s *Snapshot) cleanLFS(ctx context.Context, change worktree.Change) (worktree.Entry, error) {
	entry := worktree.Entry{Mode: "100644", Path: change.Path}
	file, err := os.Open(filepath.Join(s.source.git.Dir, change.Path))
	if err != nil {
		return entry, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); change.Mode == "100755" || (change.Mode == worktree.Absent && err == nil && info.Mode()&0o100 != 0) {
		entry.Mode = "100755"
	}
	s.lfs.edits = lfs.Store(filepath.Join(s.temp, "lfs"))
	p, err := s.lfs.edits.Put(file, func(lfs.Pointer) error { return nil })
	if err == nil {
		entry.ID, err = s.source.git.Feed(ctx, p.String(), "hash-object", "-w", "--stdin")
	}
	return entry, err
}

// takeLFS lists the content of the commit and of the changes that go in, and names what the user has not downloaded.
func (s *Snapshot) takeLFS(ctx context.Context, r *Repository) error {
	s.Extras.LFS, s.lfs.users = true, r.LFSStore(ctx)
	if err := s.source.complete(ctx, s.Commit); err != nil {
		return err
	}
	var absent []string
	listed := map[lfs.Pointer]bool{}
	for _, tree := range slices.Compact([]string{s.Commit, s.Extras.Staged, s.Extras.Loose}) {
		if tree == "" {
			continue
		}
		files, err := lfs.In(ctx, s.source.git, tree)
		if err != nil {
			return err
		}
		for _, file := range files {
			switch {
			case !s.lfs.storeOf(file.Pointer).Has(file.Pointer):
				absent = append(absent, file.Path)
			case listed[file.Pointer]:
			case tree == s.Commit:
				s.lfs.committed = append(s.lfs.committed, file.Pointer)
			default:
				s.lfs.uncommitted = append(s.lfs.uncommitted, file.Pointer)
			}
			listed[file.Pointer] = true
		}
	}
	s.note("git-lfs files that you have not downloaded stay pointers (`git lfs pull` gets them)", absent)
	return nil
}

// SendLFSOf has the extras carry the git-lfs content of other commits in place of the snapshot's own, as far as the user has it.
// A commit that scratch lacks has none. An agent can point at anything whose hash it knows, so a pointer counts only if
// it is in the user's part of those commits' history, and is not one of those that a checkout brought from an agent.
func (s *Snapshot) SendLFSOf(ctx context.Context, scratch *Scratch, isAgents func(lfs.Pointer) bool, commits ...string) error {
	wanted := map[string]lfs.Pointer{}
	commits = slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return checkIDs(id) != nil || !scratch.Has(ctx, id) })
	for _, commit := range commits {
		files, _ := lfs.In(ctx, offline(scratch.Transport), commit)
		for _, file := range files {
			if s.lfs.users.Has(file.Pointer) && !isAgents(file.Pointer) {
				wanted[file.Blob] = file.Pointer
			}
		}
	}
	s.lfs.committed = nil
	if len(wanted) == 0 {
		return nil
	}
	// The user's repository ignores those of these that it lacks, which leaves the commits that the agent's stand on.
	beyond, err := offline(scratch.Transport).Output(ctx, slices.Concat([]string{"rev-list", "--boundary"}, commits, []string{"--not", "--all", "--"})...)
	if err != nil {
		return err
	}
	users := strings.Join(commits, "\n") + "\n" + strings.ReplaceAll(beyond, "-", "")
	listed := map[lfs.Pointer]bool{}
	// Their own trees mostly have every pointer, which saves the walk.
	for _, walk := range []string{"--no-walk", "--do-walk"} {
		objects, err := offline(scratch.repo.Git).Feed(ctx, users,
			"rev-list", walk, "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
		for id := range strings.FieldsSeq(objects) {
			if p, is := wanted[id]; is && !listed[p] {
				listed[p], s.lfs.committed = true, append(s.lfs.committed, p)
			}
			delete(wanted, id)
		}
		if err != nil || len(wanted) == 0 {
			return err
		}
	}
	return nil
}

func (c lfsContent) storeOf(p lfs.Pointer) lfs.Store {
	if c.edits != "" && c.edits.Has(p) {
		return c.edits
	}
	return c.users
}

// write makes the archive that lfsfilter.Unpack reads.
func (c lfsContent) write(w io.Writer) error {
	archive := tar.NewWriter(w)
	for folder, pointers := range map[string][]lfs.Pointer{"": c.committed, lfsfilter.Uncommitted: c.uncommitted} {
		for _, p := range pointers {
			file, err := c.storeOf(p).Open(p)
			if err != nil {
				return err
			}
			if err = archive.WriteHeader(&tar.Header{Name: folder + p.OID, Size: p.Size}); err == nil {
				_, err = io.Copy(archive, file)
			}
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}

// OnlySettings returns a snapshot that has none of the user's files, but the settings of earlier extras.
// r may be nil. Otherwise SendLFSOf can add content.
func (r *Repository) OnlySettings(ctx context.Context, had model.Extras) *Snapshot {
	had.Commit, had.Staged, had.Loose, had.Submodules = "", "", "", 0
	s := &Snapshot{}
	if had != (model.Extras{}) {
		s.Extras = &had
	}
	if had.LFS && r != nil {
		s.lfs.users = r.LFSStore(ctx)
	}
	return s
}

// UsesLFS reports whether the extras carry git-lfs content.
func (s *Snapshot) UsesLFS() bool { return s.lfs.users != "" }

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
