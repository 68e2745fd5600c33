package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/internal/git"
)

// worktree is the checkout, or one that the agent added.
type worktree struct {
	git git.Runner
	// head is empty on a branch that has no commit yet.
	head     string
	detached bool
}

// listWorktrees returns the checkout first.
func listWorktrees(ctx context.Context, repo git.Runner) ([]worktree, error) {
	listing, err := repo.Output(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	var trees []worktree
	for record := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00\x00"), "\x00\x00") {
		tree, gone := worktree{git: repo}, false
		for field := range strings.SplitSeq(record, "\x00") {
			switch name, value, _ := strings.Cut(field, " "); name {
			case "worktree":
				tree.git.Dir = value
			case "HEAD":
				if strings.Trim(value, "0") != "" {
					tree.head = value
				}
			case "detached":
				tree.detached = true
			case "prunable":
				gone = true
			}
		}
		if !gone {
			trees = append(trees, tree)
		}
	}
	return trees, nil
}

// snapshot returns head with the loose files committed on top, or head itself when there are none.
// staged is a commit of the index, when that holds content found in neither.
func (w worktree) snapshot(ctx context.Context) (loose, staged string, err error) {
	scratch, err := os.MkdirTemp("", "forge-index-")
	if err != nil {
		return "", "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	index, err := w.copyIndex(ctx, filepath.Join(scratch, "index"))
	if err != nil {
		return "", "", err
	}
	// An index with conflicts has no tree. The files, with their markers, are saved below.
	stagedTree, _ := index.Output(ctx, "write-tree")
	if err := addEverything(ctx, index); err != nil {
		return "", "", err
	}
	looseTree, err := index.Output(ctx, "write-tree")
	if err != nil {
		return "", "", err
	}
	var headTree string
	if w.head != "" {
		if headTree, err = w.git.Output(ctx, "rev-parse", w.head+"^{tree}"); err != nil {
			return "", "", err
		}
	}
	if !slices.Contains([]string{"", headTree, looseTree}, stagedTree) {
		if staged, err = w.commit(ctx, stagedTree, "Staged work, saved by forge"); err != nil {
			return "", "", err
		}
	}
	if looseTree == headTree {
		return w.head, staged, nil
	}
	loose, err = w.commit(ctx, looseTree, "Uncommitted work, saved by forge")
	return loose, staged, err
}

// copyIndex returns a runner that works on a copy of the index, whose cached file times keep it quick.
func (w worktree) copyIndex(ctx context.Context, path string) (git.Runner, error) {
	index := w.git.With("GIT_INDEX_FILE=" + path)
	original, err := w.git.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return index, err
	}
	info, err := os.Stat(original)
	if errors.Is(err, fs.ErrNotExist) {
		return index, nil
	}
	content, err := os.ReadFile(original)
	if err != nil {
		return index, err
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return index, err
	}
	// Git rereads files that are as new as the index. A newer copy would hide an edit made in that instant.
	return index, os.Chtimes(path, info.ModTime(), info.ModTime())
}

func (w worktree) commit(ctx context.Context, tree, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree, "-m", message}
	if w.head != "" {
		args = append(args, "-p", w.head)
	}
	return w.git.Output(ctx, args...)
}

// addEverything is `git add --all`, except that a repository inside the worktree is added as files.
// Git would record only a commit id, which leads nowhere once the sandbox is gone.
func addEverything(ctx context.Context, index git.Runner) error {
	paths, err := listFiles(ctx, index.Dir)
	if err != nil {
		return err
	}
	_, err = index.Feed(ctx, strings.Join(append(paths, ""), "\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

// listFiles returns the files below dir that are tracked or not ignored, looking into nested repositories.
func listFiles(ctx context.Context, dir string) ([]string, error) {
	listing, err := git.Runner{Dir: dir}.Output(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if err != nil {
		return nil, err
	}
	var present, removed []string
	for path := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		info, err := os.Lstat(filepath.Join(dir, path))
		if err != nil {
			removed = append(removed, path)
			continue
		}
		if !info.IsDir() {
			present = append(present, path)
			continue
		}
		// Any other folder is an empty submodule, or has replaced a file and has its files listed too.
		if _, err := os.Lstat(filepath.Join(dir, path, ".git")); err != nil {
			continue
		}
		nested, err := listFiles(ctx, filepath.Join(dir, path))
		if err != nil {
			return nil, err
		}
		for _, file := range nested {
			present = append(present, filepath.Join(path, file))
		}
	}
	return append(removed, present...), nil
}
