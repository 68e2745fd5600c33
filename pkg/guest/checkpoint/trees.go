package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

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
	stored.staged = stored.head
	if len(scanned.staged) > 0 {
		if stored.staged, err = index.Tree(ctx, scanned.staged...); err != nil {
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
	stored.loose, err = index.Tree(ctx, s.largeEntries(ctx, large, log)...)
	return stored, err
}

func (s saver) writeTree(ctx context.Context, entries []worktree.Entry) (string, error) {
	index, err := s.newIndex(ctx, s.repo, "")
	if err != nil {
		return "", err
	}
	return index.Tree(ctx, entries...)
}

// onlyExtras reports whether each uncommitted change is one that the user made, and so still has.
// The agent may have committed other files, or staged the user's, since then.
func (s saver) onlyExtras(ctx context.Context, now trees) bool {
	if s.Extras == nil || s.Extras.Loose == "" {
		return false
	}
	users, usersErr := s.compare(ctx, s.Extras.Commit, s.Extras.Staged, s.Extras.Loose)
	agents, err := s.compare(ctx, now.head, now.staged, now.loose)
	maps.DeleteFunc(agents, func(diff worktree.Diff, _ bool) bool { return users[diff] })
	return usersErr == nil && err == nil && len(agents) == 0
}

// droppedExtras reports whether the agent has undone a change of the user's, which a resume with no checkpoint
// would bring back. A path that the agent's commits have changed keeps their version in any case.
func (s saver) droppedExtras(ctx context.Context, head string, now trees) bool {
	if s.Extras == nil || s.Extras.Loose == "" {
		return false
	}
	head = cmp.Or(head, worktree.EmptyTree)
	users, usersErr := s.diffTrees(ctx, s.Extras.Commit, s.Extras.Loose)
	present, err := s.compare(ctx, s.Extras.Commit, head, cmp.Or(now.loose, head))
	changed := map[string]bool{}
	for diff := range present {
		changed[diff.To.Path] = true
	}
	isUndone := func(diff worktree.Diff) bool { return !changed[diff.To.Path] }
	return usersErr != nil || err != nil || slices.ContainsFunc(users, isUndone)
}

// compare returns the differences between base and each of trees.
func (s saver) compare(ctx context.Context, base string, trees ...string) (map[worktree.Diff]bool, error) {
	all := map[worktree.Diff]bool{}
	for _, tree := range trees {
		diffs, err := s.diffTrees(ctx, base, tree)
		if err != nil {
			return nil, err
		}
		for _, diff := range diffs {
			all[diff] = true
		}
	}
	return all, nil
}

func (s saver) diffTrees(ctx context.Context, from, to string) ([]worktree.Diff, error) {
	return worktree.Diffs(ctx, s.repo, "", "diff-tree", "-r", "--ignore-submodules=none", from, to, "--")
}
