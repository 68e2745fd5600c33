package unpack

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// Hold makes in dir a repository with no ref, for a later Checkout to take. It calls nextPack once for each commit.
func Hold(ctx context.Context, dir string, commits []string, url string, nextPack func() io.Reader) error {
	repo, err := create(ctx, dir)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if err := Store(ctx, repo, nextPack(), packOf(dir, commit)+".pack"); err != nil {
			return err
		}
	}
	last := commits[len(commits)-1]
	// A git-lfs of the image's own would wait for a door.
	return errors.Join(addOrigin(ctx, repo, url), worktree.Show(ctx, repo.With("GIT_LFS_SKIP_SMUDGE=1"), last, last))
}

// packOf names a pack after its commit, so that it can be dropped alone.
func packOf(dir, commit string) string { return filepath.Join(dir, ".git/objects/pack/pack-"+commit) }

// takeHeld moves what Hold has made to the checkout's folder, and adds pack unless that is empty.
// It returns the commit whose files are there, if any.
func takeHeld(ctx context.Context, checkout guestapi.Checkout, pack io.Reader) (repo git.Runner, shown string, err error) {
	held, dir := checkout.Held, checkout.Dir
	repo, shown = worktree.Configured(git.Runner{Dir: dir}), held.Commits[len(held.Commits)-1]
	for _, commit := range held.Commits[held.Keep:] {
		for _, ending := range []string{".idx", ".pack", ".rev"} {
			if err := os.RemoveAll(packOf(held.Dir, commit) + ending); err != nil {
				return repo, "", err
			}
		}
	}
	// Git reads a file again if it is no older than the index. Nobody has been here to change one.
	index := filepath.Join(held.Dir, ".git/index")
	if err := os.Chtimes(index, time.Time{}, time.Now()); err != nil {
		return repo, "", err
	}
	if err = os.Rename(held.Dir, dir); errors.Is(err, os.ErrExist) {
		// The home folder has one of that name, such as bin.
		shown, err = "", errors.Join(os.Remove(index), os.Rename(filepath.Join(held.Dir, ".git"), filepath.Join(dir, ".git")), os.RemoveAll(held.Dir))
	}
	if err == nil {
		err = git.WriteFile(dir, ".git/HEAD", "ref: refs/heads/"+checkout.Branch+"\n")
	}
	if err != nil {
		return repo, "", err
	}
	rest := bufio.NewReader(pack)
	if _, err := rest.Peek(1); errors.Is(err, io.EOF) {
		return repo, shown, nil
	}
	return repo, shown, Store(ctx, repo, rest)
}

// files is a new checkout's worktree. shown is the commit whose files it has already, if any.
type files struct {
	repo  git.Runner
	shown string
	lfs   bool
}

// show is worktree.Show. Git leaves a file alone if its blob is the same, so those go first that a new checkout would write otherwise.
func (f files) show(ctx context.Context, staged, loose string) error {
	if f.shown == "" {
		return worktree.Show(ctx, f.repo, staged, loose)
	}
	if staged == loose && loose == f.shown && !f.lfs {
		return nil
	}
	var stale []string
	if f.lfs {
		stale = []string{":(attr:filter=lfs)"}
	}
	if f.shown != loose {
		err := f.repo.Run(ctx, "diff-index", "--cached", "--quiet", "--no-renames", loose, "--", ":(glob)**/.gitattributes")
		if git.Exited(err, 1) {
			stale = []string{"."}
		} else if err != nil {
			return err
		}
	}
	if stale != nil {
		remove := func(name string) error { return os.Remove(filepath.Join(f.repo.Dir, name)) }
		if err := worktree.Records(ctx, f.repo, remove, slices.Concat([]string{"ls-files", "-z", "--"}, stale)...); err != nil {
			return err
		}
	}
	return worktree.Show(ctx, f.repo, staged, loose)
}
