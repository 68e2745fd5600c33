package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
)

// rescueDir holds the repository that stands in for a broken one. It lasts until that one works again.
func rescueDir(checkout string) string {
	return filepath.Join(filepath.Dir(checkout), "."+filepath.Base(checkout)+".forge-rescue")
}

// rescue saves a checkout whose .git is gone or broken. It builds another repository from the last checkpoint
// and from what can still be read of the broken one, and saves the files on top of that.
func (s saver) rescue(ctx context.Context) (guestapi.SaveReply, error) {
	if !exists(s.Dir) {
		return s.withoutCheckout(), nil
	}
	broken, standIn := filepath.Join(s.Dir, ".git"), rescueDir(s.Dir)
	// The agent's own settings may be what is broken.
	const noSettings = "GIT_CONFIG_GLOBAL=" + os.DevNull
	if err := at(s.Dir, standIn).With(noSettings).Run(ctx, "init", "--quiet", "--initial-branch=rescued"); err != nil {
		return guestapi.SaveReply{}, err
	}
	s = s.open(standIn, "", noSettings)
	s.note = "the checkout's .git is missing or broken, so the files are saved on top of the last commits that can be read"
	remains := readRemains(broken)
	// A new index makes git read every file, so the repository is built again only when the remains have changed.
	builtFrom, signature := filepath.Join(standIn, "forge-ready"), fmt.Sprintf("%q", remains)
	if readJSON[string](builtFrom) != signature {
		if err := s.rebuild(ctx, broken, remains); err != nil {
			return guestapi.SaveReply{}, err
		}
		writeJSON(builtFrom, signature)
	}
	return s.save(ctx)
}

// withoutCheckout leaves the last checkpoint as the newest. A checkout that may only have been moved keeps the workspace.
func (s saver) withoutCheckout() guestapi.SaveReply {
	const maxDepth = 4
	moved := false
	_ = fs.WalkDir(os.DirFS(filepath.Dir(s.Dir)), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == "." || !entry.IsDir():
		case entry.Name() == ".git":
			moved = true
			return fs.SkipAll
		case strings.HasPrefix(path, ".") || strings.Count(path, "/") >= maxDepth:
			return fs.SkipDir
		}
		return nil //nolint:nilerr // the walk goes on
	})
	saved := s.Previous
	saved.Warning, saved.Note = "", "the checkout was deleted, so its last checkpoint is kept"
	if moved {
		saved.Warning, saved.Note = "the checkout was deleted or moved: nothing is saved since the last checkpoint", ""
	}
	return guestapi.SaveReply{Saved: saved, Dropped: s.Dropped}
}

func (s saver) rebuild(ctx context.Context, broken string, remains remains) error {
	for _, path := range append(operationFiles(s.gitDir), "refs", "logs", "worktrees", "index", "forge-ready", "rebase-merge", "rebase-apply", "sequencer") {
		if err := os.RemoveAll(filepath.Join(s.gitDir, path)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(filepath.Join(s.gitDir, "refs"), 0o700); err != nil {
		return err
	}
	if s.Extras != nil {
		if err := git.WriteFile(s.gitDir, "info/exclude", s.Extras.Ignore); err != nil {
			return err
		}
	}
	if err := fetch(ctx, s.own, s.url, s.Previous.Commit); err != nil {
		return err
	}
	last := s.Previous
	if last.Commit == "" && !has(ctx, s.own, last.Head) {
		last.Head = ""
		for _, id := range s.InForge {
			if has(ctx, s.own, id) {
				last.Head = id
				break
			}
		}
	}
	state, err := readLayout(ctx, s.own, last)
	if err != nil {
		return err
	}
	s.salvage(ctx, broken, remains, &state)
	if err := state.setRefs(ctx, s.own); err != nil {
		return err
	}
	if err := s.own.Run(ctx, "read-tree", state.staged); err != nil {
		return err
	}
	s.linkWorktrees(ctx, broken, remains, state)
	return restoreGitState(ctx, s.own, s.gitDir, state.git)
}

// linkWorktrees lets the scan find the agent's other worktrees. One that cannot be linked counts there as broken.
func (s saver) linkWorktrees(ctx context.Context, broken string, remains remains, state layout) {
	for _, linked := range remains.worktrees {
		dir := filepath.Join(s.gitDir, "worktrees", linked.Label)
		link, _ := os.ReadFile(filepath.Join(broken, "worktrees", linked.Label, "gitdir")) //nolint:gosec // the guest reads as the agent does
		head := linked.Commit
		if !s.copyCommit(ctx, broken, head) {
			head = state.head
		}
		for name, content := range map[string]string{"gitdir": string(link), "commondir": "../..\n", "HEAD": head + "\n"} {
			_ = git.WriteFile(dir, name, content)
		}
		_ = s.own.With("GIT_DIR="+dir).Run(ctx, "read-tree", head)
	}
}

func has(ctx context.Context, repo git.Runner, commit string) bool {
	return commit != "" && !strings.HasPrefix(commit, "-") && repo.Run(ctx, "cat-file", "-e", commit+"^{commit}") == nil
}
