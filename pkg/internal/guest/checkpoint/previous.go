package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/git/worktree"
)

// recall adds to a survey what the last checkpoint has and the next would lose by accident.
// It returns a runner that can read the objects of both.
func (s saver) recall(ctx context.Context, found *survey) (git.Runner, error) {
	if s.Previous.Commit == "" {
		return s.repo, nil
	}
	// What comes back from the forge is kept apart, so that later calls still see what the repository itself lacks.
	own, recalled := s.repo, filepath.Join(s.gitDir, "forge-objects")
	borrow := "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + worktree.Alternate(filepath.Join(s.gitDir, "objects")) + ":" + worktree.Alternate(recalled)
	if s.full {
		own = at(s.Dir, s.gitDir)
	}
	if exists(recalled) {
		s.repo = s.repo.With(borrow)
	}
	message, err := readMessage(ctx, s.repo, s.Previous.Commit)
	if err != nil {
		s.repo = s.repo.With(borrow)
		if offered, err := s.fetchPrevious(ctx, recalled); !offered || err != nil {
			return s.repo, err
		}
		if message, err = readMessage(ctx, s.repo, s.Previous.Commit); err != nil {
			return s.repo, err
		}
	}
	return s.repo, worktree.Together(
		func() error { return s.keepFiles(ctx, &found.scans[0]) },
		func() error { return s.keepParts(ctx, own, decode(message), found) })
}

// fetchPrevious reports false if the forge has lost the checkpoint too, which must not stop new ones.
func (s saver) fetchPrevious(ctx context.Context, objects string) (offered bool, err error) {
	refs, err := s.repo.Output(ctx, "ls-remote", "--", s.url)
	if err != nil {
		return false, errors.Join(errPush, err)
	}
	if !strings.Contains(refs, s.Previous.Commit) {
		return false, nil
	}
	repo := s.repo
	if !s.full {
		if err := os.MkdirAll(objects, 0o700); err != nil {
			return true, err
		}
		repo = repo.With("GIT_OBJECT_DIRECTORY=" + objects)
	}
	return true, repo.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--", s.url, s.Previous.Commit)
}

// keepFiles goes on saving a file for as long as it is on disk. Ignore rules can come to cover it
// with no change of the agent's, as when an inner repository is restored without its .git.
func (s saver) keepFiles(ctx context.Context, checkout *scan) error {
	listed := map[string]bool{}
	for _, path := range checkout.files {
		listed[path] = true
	}
	for _, entry := range checkout.staged {
		listed[entry.Path] = true
	}
	return worktree.Records(ctx, s.repo, func(path string) error {
		if listed[path] || slices.ContainsFunc(checkout.untouched, func(folder string) bool { return strings.HasPrefix(path, folder+"/") }) {
			return nil
		}
		if info, err := os.Lstat(filepath.Join(s.Dir, path)); err == nil && !info.IsDir() && !behindLink(s.Dir, path) {
			checkout.files = append(checkout.files, path)
		}
		return nil
	}, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", cmp.Or(checkout.head, worktree.EmptyTree), s.Previous.Commit, "--")
}

// earlier starts the label of a part of the kind Other that is carried from checkpoint to checkpoint.
const earlier = "earlier-"

// keepParts carries forward the parts whose commits are gone from own, as after `rm -rf .git; git init`.
// A branch or stash that the agent merely deleted still has its commit there.
func (s saver) keepParts(ctx context.Context, own git.Runner, parts []Part, found *survey) error {
	var ids strings.Builder
	for _, part := range parts {
		if part.Commit != "" {
			ids.WriteString(part.Commit + "\n")
		}
	}
	answers, err := own.Feed(ctx, ids.String(), "cat-file", "--batch-check")
	if err != nil {
		return err
	}
	var branches []Part
	for _, part := range parts {
		if part.Kind == kindIndex || !strings.Contains(answers, part.Commit+" missing") || !has(ctx, s.repo, part.Commit) {
			continue
		}
		switch {
		case part.Kind == Stash:
			part.Label = fmt.Sprintf("stash-%d", len(found.stashes))
			found.stashes = append(found.stashes, part)
		case part.Kind == Other:
			found.others = append(found.others, part)
		case part.Kind != kindHead || part.Label == "":
			branches = append(branches, Part{Commit: part.Commit, Label: cmp.Or(part.Label, "detached"), Kind: Branch})
		}
	}
	unpushed, err := s.unpushed(ctx, survey{branches: branches})
	for _, branch := range branches {
		if !unpushed[branch.Commit] {
			continue
		}
		if names := (layout{branches: append([]Part{{Label: found.scans[0].branch}}, found.branches...)}); names.taken(branch.Label) {
			branch.Label = earlier + strings.ReplaceAll(branch.Label, "/", "-") + "-" + branch.Commit[:7]
		}
		found.branches = append(found.branches, branch)
	}
	return err
}

// addOthers leaves out a part that the plan makes anew: git's own pruning takes those, since no ref reaches them.
func (p *plan) addOthers(others []Part) {
	for _, part := range others {
		if !slices.ContainsFunc(p.drafts, func(d draft) bool { return d.label == part.Label }) {
			part.Label = earlier + strings.TrimPrefix(part.Label, earlier)
			p.parts, p.saved.Loose = append(p.parts, part), true
		}
	}
}

// onBorrowedCommit reports whether head is in the forge only on a branch of someone else's, which may be rewritten.
func (s saver) onBorrowedCommit(ctx context.Context, head string) bool {
	if head == "" || len(s.InForge) == 0 || head == s.InForge[0] || (head == s.Previous.Head && s.Previous.Commit == "") {
		return false
	}
	// Git notes each of the agent's pushes. Without the notes, the cost is a checkpoint that was not needed.
	pushed, _ := s.repo.Output(ctx, "log", "--walk-reflogs", "--grep-reflog=^update by push", "--format=%H", "--no-show-signature", "--remotes", "--")
	rest, err := s.repo.Feed(ctx, beyond([]string{head}, append(git.Lines(pushed), s.InForge[0])), "rev-list", "--max-count=1", "--ignore-missing", "--stdin")
	return err != nil || rest != ""
}
