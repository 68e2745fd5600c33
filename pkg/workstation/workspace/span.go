package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

// Span is a session's work, as the ends of a diff.
type Span struct {
	// Start is the commit that the session began on. From is a later one if it has taken in more of the user's.
	Start, From, To string
	// HasFiles says that To has the checkout's files, and not only its commits.
	HasFiles bool
}

// WithUncommitted returns From's tree with the user's uncommitted work, so that a diff from it leaves that out.
// mixed names the files of which the user's version is gone, and that the agent has changed further.
func (s *Scratch) WithUncommitted(ctx context.Context, span Span, files model.Uncommitted) (tree string, mixed []string, err error) {
	if len(files) == 0 {
		return span.From, nil, nil
	}
	committed, err := s.diffsByPath(ctx, span.Start, span.From)
	if err != nil {
		return "", nil, err
	}
	changed, err := s.diffsByPath(ctx, span.From, span.To)
	if err != nil {
		return "", nil, err
	}
	var entries []worktree.Entry
	for _, path := range slices.Sorted(maps.Keys(files)) {
		id := files[path]
		now, isChanged := changed[path]
		_, isCommitted := committed[path]
		switch {
		case !filepath.IsLocal(path) || (!isChanged && !span.HasFiles):
		case now.ID == id && !now.IsBlob():
			entries = append(entries, now)
		case now.ID == id:
			entries = append(entries, s.usersEntry(path, id, now.Mode))
		case isCommitted:
		case id == gitwire.ZeroID:
			entries = append(entries, worktree.Removal(path))
		case s.findBlob(ctx, path, id):
			entries = append(entries, s.usersEntry(path, id, regularMode))
		case isChanged:
			mixed = append(mixed, path)
		}
	}
	index, err := worktree.NewIndex(ctx, s.Git, filepath.Join(s.Git.Dir, "uncommitted-index"), span.From)
	if err != nil {
		return "", nil, err
	}
	tree, err = index.Tree(ctx, entries...)
	return tree, mixed, err
}

// diffsByPath returns what each path that differs holds in to.
func (s *Scratch) diffsByPath(ctx context.Context, from, to string) (map[string]worktree.Entry, error) {
	if err := checkIDs(from, to); err != nil {
		return nil, err
	}
	diffs, err := worktree.Diffs(ctx, s.Git, "", "diff-tree", "-r", from, to, "--")
	entries := map[string]worktree.Entry{}
	for _, diff := range diffs {
		entries[diff.To.Path] = diff.To
	}
	return entries, err
}

const regularMode, executableMode = "100644", "100755"

// usersEntry takes the mode, which the record lacks, from the user's file if that is still there.
func (s *Scratch) usersEntry(path, id, mode string) worktree.Entry {
	switch info, err := os.Lstat(filepath.Join(s.repo.Root, path)); {
	case err != nil || !info.Mode().IsRegular():
	case info.Mode()&0o100 != 0:
		mode = executableMode
	default:
		mode = regularMode
	}
	return worktree.Entry{Mode: mode, ID: id, Path: path}
}

// findBlob reports whether a blob is here, after looking for it in the user's file. The forge may never have had it.
func (s *Scratch) findBlob(ctx context.Context, path, id string) bool {
	if info, err := os.Lstat(filepath.Join(s.repo.Root, path)); err == nil && info.Mode().IsRegular() {
		if user, err := borrow(s.repo.Git, filepath.Join(s.repo.CommonDir, "objects"), s.Git.Dir); err == nil {
			_ = user.git.With("GIT_OBJECT_DIRECTORY="+filepath.Join(s.Git.Dir, "objects")).Run(ctx, "hash-object", "-w", "--", path)
		}
	}
	return gitwire.IsID(id) && s.Git.Run(ctx, "cat-file", "-e", id+"^{blob}") == nil
}
