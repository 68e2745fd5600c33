package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// trees are a worktree's HEAD, index and files. All are empty if its scan was clean.
type trees struct {
	head, staged, loose string
	unreadable          []string
}

func (t trees) differ() bool { return t.staged != t.head || t.loose != t.head }

func (s saver) store(ctx context.Context, scanned scan, log *backlog) (trees, error) {
	if scanned.clean() {
		return trees{}, nil
	}
	before := *log
	stored, err := s.storeFiles(ctx, scanned, false, log)
	if errors.Is(err, worktree.ErrFiles) {
		*log = before
		return s.storeFiles(ctx, scanned, true, log)
	}
	return stored, err
}

func (s saver) newIndex(ctx context.Context, repo git.Runner, commit string) (worktree.Index, error) {
	path := filepath.Join(s.temp, "index")
	// A git that died in an earlier attempt leaves its lock.
	_ = os.Remove(path + ".lock")
	return worktree.NewIndex(ctx, repo, path, commit)
}

// storeFiles reads the large files one by one, and withBusy also those that have just changed.
func (s saver) storeFiles(ctx context.Context, scanned scan, withBusy bool, log *backlog) (stored trees, err error) {
	index, err := s.newIndex(ctx, scanned.git, scanned.head)
	if err != nil {
		return stored, err
	}
	if stored.head, err = index.Tree(ctx); err != nil {
		return stored, err
	}
	if stored.staged = stored.head; len(scanned.staged) > 0 {
		if err := index.Set(ctx, scanned.staged); err != nil {
			return stored, err
		}
		if stored.staged, err = index.Tree(ctx); err != nil {
			return stored, err
		}
	}
	if err := index.Set(ctx, scanned.removed); err != nil {
		return stored, err
	}
	small, large := s.splitFiles(ctx, scanned, withBusy)
	if stored.unreadable, err = index.Add(ctx, small); err != nil {
		return stored, err
	}
	if err := index.Set(ctx, s.largeEntries(ctx, large, log)); err != nil {
		return stored, err
	}
	stored.loose, err = index.Tree(ctx)
	return stored, err
}

func (s saver) writeTree(ctx context.Context, entries []worktree.Entry) (string, error) {
	index, err := s.newIndex(ctx, s.repo, "")
	if err != nil {
		return "", err
	}
	if err := index.Set(ctx, entries); err != nil {
		return "", err
	}
	return index.Tree(ctx)
}

// onlyExtras reports whether each uncommitted change is one that the user made, and so still has.
// The agent may have committed other files, or staged the user's, since then.
func (s saver) onlyExtras(ctx context.Context, now trees) bool {
	if s.Extras == nil || s.Extras.Loose == "" {
		return false
	}
	users := map[string]bool{}
	for _, tree := range []string{s.Extras.Staged, s.Extras.Loose} {
		if s.compare(ctx, s.Extras.Commit, tree, func(change string) { users[change] = true }) != nil {
			return false
		}
	}
	only := true
	for _, tree := range []string{now.staged, now.loose} {
		if s.compare(ctx, now.head, tree, func(change string) { only = only && users[change] }) != nil {
			return false
		}
	}
	return only
}

// droppedExtras reports whether the agent has undone a change of the user's, which a resume with no checkpoint
// would bring back. A path that the agent's commits have changed keeps their version in any case.
func (s saver) droppedExtras(ctx context.Context, head string, now trees) bool {
	if s.Extras == nil || s.Extras.Loose == "" {
		return false
	}
	missing := map[string]bool{}
	pathOf := func(change string) string { return strings.SplitN(change, " ", 6)[5] }
	if s.compare(ctx, s.Extras.Commit, s.Extras.Loose, func(change string) { missing[pathOf(change)] = true }) != nil {
		return true
	}
	head = cmp.Or(head, worktree.EmptyTree)
	for _, tree := range []string{head, cmp.Or(now.loose, head)} {
		if s.compare(ctx, s.Extras.Commit, tree, func(change string) { delete(missing, pathOf(change)) }) != nil {
			return true
		}
	}
	return len(missing) > 0
}

// compare gives visit the modes, ids and path of each difference between two trees.
func (s saver) compare(ctx context.Context, from, to string, visit func(string)) error {
	about := ""
	return worktree.Records(ctx, s.repo, func(record string) error {
		if about == "" && strings.HasPrefix(record, ":") {
			about = record
			return nil
		}
		visit(about + " " + record)
		about = ""
		return nil
	}, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--")
}
