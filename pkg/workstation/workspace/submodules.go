package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// submodule is a pinned commit, and what the host has of it. Its path starts at the top of the user's worktree.
type submodule struct {
	worktree.Entry
	source    source
	committed committed
	// present means that the host has the commit, and changed that its files differ from it.
	present, changed bool
}

// takeSubmodules finds the submodules that go in, each before those inside it, and says what the commits hold.
func (s *Snapshot) takeSubmodules(ctx context.Context, all committed, changes []worktree.Change) error {
	var absent, changed, withLFS []string
	for pins := repin(all.gitlinks, changes); len(pins) > 0; {
		level := make([]submodule, len(pins))
		var steps []func() error
		for i, pin := range pins {
			level[i].Entry = pin
			steps = append(steps, func() error { return level[i].read(ctx, s.source.git.Dir, s.temp) })
		}
		if err := worktree.Together(steps...); err != nil {
			return err
		}
		pins = nil
		for _, module := range level {
			if !module.present {
				absent = append(absent, module.Path)
				continue
			}
			if module.changed {
				changed = append(changed, module.Path)
			}
			s.submodules = append(s.submodules, module)
			for _, pin := range module.committed.gitlinks {
				pin.Path = path.Join(module.Path, pin.Path)
				pins = append(pins, pin)
			}
			for _, secret := range module.committed.secrets {
				all.secrets = append(all.secrets, path.Join(module.Path, secret))
			}
			if module.committed.usesLFS {
				withLFS = append(withLFS, module.Path)
			}
		}
	}
	s.Extras.Submodules = len(s.submodules)
	s.note("submodules that are not checked out here are empty in the sandbox "+
		"(`git submodule update --init --recursive` gets them)", absent)
	s.note("submodules go in at their pinned commit, and your changes inside them stay behind", changed)
	s.note("warning: these look like secrets, and the agent can read them because they are committed", all.secrets)
	s.note("the git-lfs files of submodules stay pointers", withLFS)
	return nil
}

// repin returns the gitlinks that are left once changes are applied.
func repin(gitlinks []worktree.Entry, changes []worktree.Change) []worktree.Entry {
	for _, change := range changes {
		gitlinks = slices.DeleteFunc(gitlinks, func(link worktree.Entry) bool { return link.Path == change.Path })
		if change.Mode == worktree.Gitlink && !change.Loose {
			gitlinks = append(gitlinks, change.Entry)
		}
	}
	return gitlinks
}

func (m *submodule) read(ctx context.Context, root, temp string) error {
	dir := filepath.Join(root, m.Path)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil || !isFolder(dir) {
		return nil //nolint:nilerr // it is not checked out
	}
	// With GIT_DIR set, git cannot take a broken submodule for a folder of the repository around it.
	repo := git.Runner{Dir: dir, Env: []string{"GIT_DIR=.git"}}
	objects, err := repo.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return ctx.Err()
	}
	if m.source, err = openSource(ctx, repo, objects, temp); err != nil {
		return err
	}
	if m.committed, err = listCommitted(ctx, m.source.git, m.ID, nil); err != nil {
		return ctx.Err()
	}
	status, err := worktree.ReadStatus(ctx, m.source.git)
	m.present, m.changed = true, status.Head != m.ID || len(status.Changes) > 0
	return err
}
