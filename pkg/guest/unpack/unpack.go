// Package unpack makes a sandbox's checkout from the streams that the supervisor sends. It contacts nothing.
package unpack

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/lfsfilter"
	"forge/pkg/guest/userrefs"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// PinnedRef marks, inside a submodule, the commit that came from the host. Any other exists only in the sandbox.
const PinnedRef = "refs/forge/pinned"

// Checkout makes what `git clone url` and `git switch -c` would, then applies the extras.
// It reads pack to its end first. It reads extras only if the checkout has some.
func Checkout(ctx context.Context, checkout guestapi.Checkout, url string, pack, extras io.Reader) error {
	if err := build(ctx, checkout, url, pack, extras); err != nil {
		return problem.Wrap(err, "cannot make the sandbox's checkout", "Check that the engine has disk space left, then try again.")
	}
	return nil
}

func build(ctx context.Context, checkout guestapi.Checkout, url string, pack, extras io.Reader) (err error) {
	tree := files{lfs: checkout.Extras != nil && checkout.Extras.LFS}
	if checkout.Held != nil {
		tree.repo, tree.shown, err = takeHeld(ctx, checkout, pack)
	} else if tree.repo, err = create(ctx, checkout.Dir, "--initial-branch="+checkout.Branch); err == nil {
		err = worktree.Together(func() error { return Store(ctx, tree.repo, pack) }, func() error { return addOrigin(ctx, tree.repo, url) })
	}
	if err == nil && tree.lfs {
		err = lfsfilter.Install(ctx, tree.repo, url)
	}
	if err != nil {
		return err
	}
	return worktree.Together(
		func() error { return setRefs(ctx, tree.repo, checkout) },
		func() error {
			if checkout.Extras == nil {
				return tree.show(ctx, checkout.Commit, checkout.Commit)
			}
			return apply(ctx, tree, checkout, bufio.NewReader(extras))
		})
}

func create(ctx context.Context, dir string, options ...string) (git.Runner, error) {
	repo := worktree.Configured(git.Runner{Dir: dir})
	if err := os.MkdirAll(dir, 0o755); err != nil { //nolint:gosec // the mode that git clone gives
		return repo, err
	}
	// The guest writes some refs itself, and Git 3 would keep them in tables.
	return repo, repo.With("GIT_DEFAULT_REF_FORMAT=files").Run(ctx, append([]string{"init", "--quiet"}, options...)...)
}

func addOrigin(ctx context.Context, repo git.Runner, url string) error {
	return repo.Run(ctx, "remote", "add", "origin", url)
}

// Store reads a pack into a repository, to the end of its stream.
func Store(ctx context.Context, repo git.Runner, pack io.Reader, options ...string) error {
	if err := repo.Stream(ctx, pack, nil, append([]string{"index-pack", "--stdin"}, options...)...); err != nil {
		return err
	}
	// Git stops at the pack's checksum, and the next stream starts only after this one's end.
	_, err := io.Copy(io.Discard, pack)
	return err
}

func setRefs(ctx context.Context, repo git.Runner, checkout guestapi.Checkout) error {
	refs := checkout.Refs
	if len(refs.Branches) == 0 && checkout.Base != "" {
		refs.Branches, refs.Default = []model.UserBranch{{Name: checkout.Base, Commit: checkout.Commit}}, checkout.Base
	}
	return userrefs.Create(ctx, repo, refs, checkout.Branch, checkout.Commit)
}

func apply(ctx context.Context, tree files, checkout guestapi.Checkout, stream *bufio.Reader) error {
	repo := tree.repo
	if patterns := checkout.Extras.Ignore; patterns != "" {
		if err := git.WriteFile(checkout.Dir, ".git/info/exclude", patterns); err != nil {
			return err
		}
	}
	if checkout.Extras.LFS {
		if err := storeLFS(repo, stream); err != nil {
			return err
		}
	}
	staged, loose := checkout.Commit, checkout.Commit
	if checkout.Extras.Loose != "" {
		_, pack, err := readSection(stream)
		if err != nil {
			return err
		}
		if checkout.Committed {
			_, err = io.Copy(io.Discard, pack)
		} else {
			staged, loose = checkout.Extras.Staged, checkout.Extras.Loose
			// No ref reaches these trees, and checkpoints need them to tell the user's changes from the agent's.
			err = Store(ctx, repo, pack, "--keep")
		}
		if err != nil {
			return err
		}
	}
	if err := tree.show(ctx, staged, loose); err != nil {
		return err
	}
	var added []string
	for range checkout.Extras.Submodules {
		section, pack, err := readSection(stream)
		if err != nil {
			return err
		}
		// A job or a check may start from another commit than the one that the user's submodules belong to.
		nested := slices.ContainsFunc(added, func(path string) bool { return strings.HasPrefix(section.Path, path+"/") })
		pinned, _ := repo.Output(ctx, "rev-parse", "--verify", "--quiet", checkout.Commit+":"+section.Path)
		if loose == checkout.Commit && !nested && pinned != section.Commit {
			if _, err := io.Copy(io.Discard, pack); err != nil {
				return err
			}
			continue
		}
		added = append(added, section.Path)
		if err := addSubmodule(ctx, filepath.Join(checkout.Dir, section.Path), section.Commit, pack); err != nil {
			return fmt.Errorf("submodule %q: %w", section.Path, err)
		}
	}
	_, err := io.Copy(io.Discard, stream)
	return err
}

// addSubmodule makes a shallow repository of the one commit. It has no remote, so git has nowhere to go for more.
func addSubmodule(ctx context.Context, dir, commit string, pack io.Reader) error {
	repo, err := create(ctx, dir)
	if err == nil {
		err = Store(ctx, repo, pack)
	}
	if err != nil {
		return err
	}
	if err := git.WriteFile(dir, ".git/shallow", commit+"\n"); err != nil {
		return err
	}
	if _, err := repo.Feed(ctx, fmt.Sprintf("update HEAD %s\ncreate %s %[1]s\n", commit, PinnedRef), "update-ref", "--no-deref", "--stdin"); err != nil {
		return err
	}
	return worktree.Show(ctx, repo, commit, commit)
}
