package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
)

// innerTip is a branch or a stash of a submodule, or of a repository that the agent made inside the checkout.
type innerTip struct {
	dir, commit, label string
}

// addFolders adds each submodule or inner repository as files, unless it is as the host sent it.
// Git would record only a commit id, which leads nowhere once the sandbox is gone.
func (s saver) addFolders(ctx context.Context, outer *scan, folders []string) error {
	found, untouched := make([]scan, len(folders)), make([]bool, len(folders))
	var steps []func() error
	for i, folder := range folders {
		steps = append(steps, func() (err error) {
			dir := filepath.Join(outer.git.Dir, folder)
			found[i].inner, untouched[i] = s.inspect(ctx, dir)
			if !untouched[i] {
				found[i].files, found[i].closed, err = s.listFiles(ctx, dir)
			}
			return err
		})
	}
	if err := worktree.Together(steps...); err != nil {
		return err
	}
	copied := unpack.CopiedBelow(s.Dir, outer.git.Dir)
	for i, folder := range folders {
		// Adding a file below a gitlink replaces the gitlink.
		for _, file := range found[i].files {
			// The rules that hide a copy of the user's do not reach this listing.
			if name := path.Join(folder, file); !copied.Cover(name) {
				outer.files = append(outer.files, name)
			}
		}
		for _, closed := range found[i].closed {
			outer.closed = append(outer.closed, path.Join(folder, closed))
		}
		if untouched[i] {
			outer.untouched = append(outer.untouched, folder)
		}
		for _, tip := range found[i].inner {
			tip.label = folder + "-" + tip.label
			outer.inner = append(outer.inner, tip)
		}
	}
	return nil
}

// inspect takes a repository that git cannot read for one that has changed.
func (s saver) inspect(ctx context.Context, dir string) (tips []innerTip, untouched bool) {
	gitDir := filepath.Join(dir, ".git")
	// A linked worktree is scanned in its own right.
	if link, _ := os.ReadFile(gitDir); strings.Contains(string(link), filepath.Join(s.gitDir, "worktrees")+"/") { //nolint:gosec // the guest reads as the agent does
		return nil, true
	}
	if !exists(gitDir) {
		return nil, false
	}
	repo := at(dir, gitDir)
	var found scan
	var pinned string
	var branches, stashes []Part
	err := worktree.Together(
		func() (err error) { found, err = s.scan(ctx, repo); return err },
		func() (err error) {
			pinned, err = repo.Output(ctx, "for-each-ref", "--format=%(objectname)", unpack.PinnedRef)
			return err
		},
		func() (err error) { branches, stashes, err = listRefs(ctx, repo); return err })
	if err != nil {
		return nil, false
	}
	for _, part := range slices.Concat(branches, stashes) {
		if part.Commit != pinned && part.Commit != found.head {
			tips = append(tips, innerTip{dir, part.Commit, part.Label})
		}
	}
	return append(tips, found.inner...), pinned != "" && found.head == pinned && found.clean() && len(found.closed) == 0
}

// listFiles returns the files below dir that it tracks or does not ignore, those of repositories inside it too.
// It also returns the folders that it cannot read.
func (s saver) listFiles(ctx context.Context, dir string) (files, closed []string, err error) {
	var paths []string
	collect := func(path string) error { paths = append(paths, path); return nil }
	// The outer repository, with no index, can list a folder whose own .git is missing or broken.
	outside := at(dir, s.gitDir).With("GIT_INDEX_FILE=" + filepath.Join(s.temp, "no-index"))
	closed, err = worktree.Walk(ctx, outside, collect, "ls-files", "-z", "--others", "--exclude-standard")
	if errors.Is(err, os.ErrPermission) {
		return nil, []string{"."}, nil
	}
	if err != nil && exists(dir) {
		return nil, nil, err
	}
	if gitDir := filepath.Join(dir, ".git"); exists(gitDir) {
		_ = worktree.Records(ctx, at(dir, gitDir), collect, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	}
	for _, name := range paths {
		if !strings.HasSuffix(name, "/") {
			if !behindLink(dir, name) {
				files = append(files, name)
			}
			continue
		}
		inside, closedInside, err := s.listFiles(ctx, filepath.Join(dir, name))
		if err != nil {
			return nil, nil, err
		}
		for _, folder := range closedInside {
			closed = append(closed, name+folder)
		}
		for _, file := range inside {
			files = append(files, name+file)
		}
	}
	return files, closed, nil
}

// copyTree brings the tip's files into repo. Its history stays, because the forge takes no shallow one.
func (t innerTip) copyTree(ctx context.Context, repo git.Runner) (string, error) {
	inner := at(t.dir, filepath.Join(t.dir, ".git"))
	tree, err := inner.Output(ctx, "rev-parse", "--verify", t.commit+"^{tree}")
	if err != nil || repo.Run(ctx, "rev-list", "--objects", "--quiet", tree, "--") == nil {
		return tree, err
	}
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	go func() {
		writer.CloseWithError(inner.Stream(ctx, strings.NewReader(tree+"\n"), writer, "pack-objects", "--revs", "--stdout", "--quiet", "--window=0"))
	}()
	return tree, repo.Stream(ctx, reader, nil, "unpack-objects", "-q")
}
