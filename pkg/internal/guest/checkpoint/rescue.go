package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/protocol/guestapi"
)

// rescueDir holds the repository that stands in for a broken one. It lasts until that one works again.
func rescueDir(checkout string) string {
	return filepath.Join(filepath.Dir(checkout), "."+filepath.Base(checkout)+".forge-rescue")
}

// rescue saves the files of a checkout whose .git is gone or broken. It rebuilds the repository from the
// last checkpoint first, so that the new one still has the branches and stashes that were saved before.
func (s saver) rescue(ctx context.Context) (guestapi.Saved, error) {
	s.gitDir = rescueDir(s.Dir)
	s.warning = "the checkout's .git is missing or broken: its files are saved, but no commit or stash made since the checkpoint before"
	if !exists(s.Dir) {
		// With no files left, the last checkpoint is the best there is.
		s.Previous.Warning = "the checkout was deleted or moved: nothing is saved since the last checkpoint"
		return s.Previous, nil
	}
	// The agent's own settings may be what is broken.
	s.repo = at(s.Dir, s.gitDir).With("GIT_CONFIG_GLOBAL=" + os.DevNull)
	ready := filepath.Join(s.gitDir, "forge-ready")
	if !exists(ready) {
		if err := s.rebuild(ctx); err != nil {
			return guestapi.Saved{}, err
		}
		if err := os.WriteFile(ready, nil, 0o600); err != nil {
			return guestapi.Saved{}, err
		}
	}
	return s.save(ctx)
}

func (s saver) rebuild(ctx context.Context) error {
	if err := os.RemoveAll(s.gitDir); err != nil {
		return err
	}
	if err := s.repo.Run(ctx, "init", "--quiet", "--initial-branch=rescued"); err != nil {
		return err
	}
	if err := fetch(ctx, s.repo, s.url, s.Previous.Commit); err != nil {
		return err
	}
	last := s.Previous
	if last.Commit == "" && !has(ctx, s.repo, last.Head) {
		last.Head = ""
		for _, id := range s.InForge {
			if has(ctx, s.repo, id) {
				last.Head = id
				break
			}
		}
	}
	state, err := readLayout(ctx, s.repo, last)
	if err != nil {
		return err
	}
	if err := state.setRefs(ctx, s.repo); err != nil {
		return err
	}
	return s.repo.Run(ctx, "read-tree", state.staged)
}

func has(ctx context.Context, repo git.Runner, commit string) bool {
	return commit != "" && !strings.HasPrefix(commit, "-") && repo.Run(ctx, "cat-file", "-e", commit+"^{commit}") == nil
}
