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

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
)

var errNotOffered = errors.New("the forge no longer has the checkpoint")

// keepPrevious adds to a survey what the last checkpoint has, and the next would lose by accident.
func (s saver) keepPrevious(ctx context.Context, found *survey) error {
	if s.Previous.Commit == "" {
		return nil
	}
	replaced, surveyed := !has(ctx, s.repo, s.Previous.Commit), *found
	err := s.withCheckpoint(ctx, s.Previous.Commit, func(message string) error {
		*found = surveyed
		found.scans = slices.Clone(surveyed.scans)
		return worktree.Together(
			func() error { return s.keepFiles(ctx, &found.scans[0]) },
			func() error { return s.keepParts(ctx, decode(message), replaced, found) })
	})
	// A checkpoint that the forge has lost must not stop new ones.
	if errors.Is(err, errNotOffered) {
		return nil
	}
	return err
}

// withCheckpoint gives use a checkpoint's message. If objects are missing, it gets them from the forge and tries again.
func (s saver) withCheckpoint(ctx context.Context, commit string, use func(message string) error) error {
	try := func() error {
		message, err := readMessage(ctx, s.repo, commit)
		if err != nil {
			return err
		}
		return use(message)
	}
	if try() == nil {
		return nil
	}
	refs, err := s.repo.Output(ctx, "ls-remote", "--", s.url)
	if err != nil {
		return errors.Join(errPush, err)
	}
	if !strings.Contains(refs, commit) {
		return errNotOffered
	}
	if err := s.repo.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--", s.url, commit); err != nil {
		return err
	}
	return try()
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
	added, err := s.addedFiles(ctx, cmp.Or(checkout.head, worktree.EmptyTree))
	for _, path := range added {
		if listed[path] || slices.ContainsFunc(checkout.untouched, func(folder string) bool { return strings.HasPrefix(path, folder+"/") }) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(s.Dir, path)); err == nil && !info.IsDir() && !behindLink(s.Dir, path) {
			checkout.files = append(checkout.files, path)
		}
	}
	return err
}

// addedFiles returns those that the last checkpoint has and head lacks.
// It passes over one whose place a copy of the user's has taken, because that may be a secret.
func (s saver) addedFiles(ctx context.Context, head string) (added []string, err error) {
	copied := unpack.Copied(s.Dir)
	err = worktree.Records(ctx, s.repo, func(path string) error {
		if !copied.Cover(path) {
			added = append(added, path)
		}
		return nil
	}, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", head, s.Previous.Commit, "--")
	return added, err
}

// Kept returns the files that Save would go on saving even if git ignores them, or nothing if it cannot tell.
func Kept(ctx context.Context, request guestapi.SaveRequest) []string {
	if request.Previous.Commit == "" {
		return nil
	}
	kept, _ := saver{SaveRequest: request}.open(filepath.Join(request.Dir, ".git"), "").addedFiles(ctx, "HEAD")
	return kept
}

// earlier starts the label of a part of the kind Other that is carried from checkpoint to checkpoint.
const earlier = "earlier-"

// keepParts carries forward the parts whose commits are gone from the agent's objects, as after `rm -rf .git; git init`.
// A branch or stash that the agent merely deleted still has its commit there. Parts of the kind Other never had,
// so they are carried once the repository is seen to have been replaced.
func (s saver) keepParts(ctx context.Context, parts []Part, replaced bool, found *survey) error {
	answers, err := s.own.Feed(ctx, revisions(commitsOf(parts), nil), "cat-file", "--batch-check")
	if err != nil {
		return err
	}
	var branches []Part
	for _, part := range parts {
		if part.Kind == kindIndex || part.Kind == kindGit || !strings.Contains(answers, part.Commit+" missing") || !has(ctx, s.repo, part.Commit) {
			continue
		}
		switch {
		case part.Kind == Stash:
			part.Label = fmt.Sprintf("stash-%d", len(found.stashes))
			found.stashes = append(found.stashes, part)
		case part.Kind == Other:
			if replaced || strings.HasPrefix(part.Label, earlier) {
				found.others = append(found.others, part)
			}
		case part.Kind != kindHead || part.Label == "":
			branches = append(branches, Part{Commit: part.Commit, Label: cmp.Or(part.Label, "detached"), Kind: Branch})
		}
	}
	unpushed, err := s.unpushed(ctx, survey{branches: branches})
	for _, branch := range branches {
		if !unpushed[branch.Commit] {
			continue
		}
		names := layout{branches: append([]Part{{Label: found.scans[0].branch}}, found.branches...)}
		if names.taken(branch.Label) {
			branch.Label = earlier + strings.ReplaceAll(branch.Label, "/", "-") + "-" + branch.Commit[:7]
		}
		found.branches = append(found.branches, branch)
	}
	return err
}

// addOthers leaves out a part that the plan makes anew.
func (p *plan) addOthers(others []Part) {
	for _, part := range others {
		if !slices.ContainsFunc(p.drafts, func(d draft) bool { return d.label == part.Label }) {
			part.Label = earlier + strings.TrimPrefix(part.Label, earlier)
			p.parts, p.saved.Loose = append(p.parts, part), true
		}
	}
}

// onOthersCommit reports whether head is in the forge only on a branch of someone else's, which may be rewritten.
func (s saver) onOthersCommit(ctx context.Context, head string) bool {
	if head == "" || len(s.InForge) == 0 || head == s.InForge[0] || (head == s.Previous.Head && s.Previous.Commit == "") {
		return false
	}
	// Git notes each of the agent's pushes. Without the notes, the cost is a checkpoint that was not needed.
	pushed, _ := s.repo.Output(ctx, "log", "--walk-reflogs", "--grep-reflog=^update by push", "--format=%H", "--no-show-signature", "--remotes", "--")
	rest, err := s.repo.Feed(ctx, revisions([]string{head}, slices.Concat(git.Lines(pushed), s.InForge[:1], s.Users)),
		"rev-list", "--max-count=1", "--ignore-missing", "--stdin")
	return err != nil || rest != ""
}
