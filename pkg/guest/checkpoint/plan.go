package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

// plan is a checkpoint whose trees are stored, and whose commits are not made yet.
type plan struct {
	// saved has a digest only if there is something to save.
	saved  model.Saved
	main   trees
	parts  []Part
	drafts []draft
	large  backlog
}

// draft is a part whose commit is not made yet. parents is a list of ids with spaces between.
type draft struct {
	tree, parents, label string
	kind                 Kind
}

func (s saver) plan(ctx context.Context, found survey) (plan, error) {
	checkout := found.scans[0]
	p := plan{saved: model.Saved{Head: checkout.head, Branch: checkout.branch, Stashes: len(found.stashes), Operation: found.git.operation}}
	p.parts = []Part{{Commit: checkout.head, Label: checkout.branch, Kind: kindHead}}
	unpushed, err := s.unpushed(ctx, found)
	if err != nil {
		return p, err
	}
	p.saved.Commits = len(unpushed)
	for _, branch := range found.branches {
		if !unpushed[branch.Commit] || branch.Commit == checkout.head {
			branch.Kind = kindName
		}
		p.parts = append(p.parts, branch)
	}
	p.parts = append(p.parts, found.stashes...)
	for i, scanned := range found.scans {
		if err := p.addWorktree(ctx, s, i, scanned, unpushed[scanned.head]); err != nil {
			return p, err
		}
	}
	p.addOthers(found.others)
	tree, parents, err := s.storeGitState(ctx, found.git, checkout)
	if err != nil {
		return p, err
	}
	if tree != "" {
		p.drafts = append(p.drafts, draft{tree, strings.Join(parents, " "), found.git.operation, kindGit})
	}
	if found.git.operation == "" {
		p.saved.Tags = len(found.git.refs)
	}
	p.saved.Warning, p.saved.Note = cmp.Or(p.saved.Warning, p.large.warning), cmp.Or(s.note, p.large.note)
	unsaved := p.saved.Commits+p.saved.Stashes+p.saved.Tags > 0 || p.saved.Loose || p.saved.Discarded || p.saved.Operation != ""
	if unsaved || s.onOthersCommit(ctx, checkout.head) {
		p.saved.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", p.main.loose, p.parts, p.drafts)))
	}
	return p, nil
}

func (p *plan) addWorktree(ctx context.Context, s saver, number int, scanned scan, unpushed bool) error {
	stored, err := s.store(ctx, scanned, &p.large)
	if err != nil {
		return err
	}
	stored.unreadable = append(stored.unreadable, scanned.closed...)
	if scanned.broken {
		stored.unreadable = []string{scanned.git.Dir}
	}
	label, stagedLabel := fmt.Sprintf("worktree-%d", number), stagedLabel
	if number == 0 {
		p.main = stored
		p.saved.Loose = stored.differ() && !s.onlyExtras(ctx, stored)
		p.saved.Discarded = s.droppedExtras(ctx, scanned.head, stored)
		if stored.staged != stored.head {
			p.parts = append(p.parts, Part{Commit: stored.staged, Kind: kindIndex})
		}
	} else {
		stagedLabel = label + "-staged"
		p.saved.Loose = p.saved.Loose || stored.differ()
		if stored.loose != stored.head {
			p.drafts = append(p.drafts, draft{stored.loose, scanned.head, label, Other})
		} else if unpushed && scanned.branch == "" {
			p.parts = append(p.parts, Part{Commit: scanned.head, Label: label, Kind: Other})
		}
	}
	if stored.staged != stored.head && stored.staged != stored.loose {
		p.drafts = append(p.drafts, draft{stored.staged, scanned.head, stagedLabel, Other})
	}
	for _, tip := range scanned.inner {
		tree, err := tip.copyTree(ctx, s.repo)
		if err != nil {
			stored.unreadable = append(stored.unreadable, tip.label)
			continue
		}
		p.saved.Loose = true
		p.drafts = append(p.drafts, draft{tree: tree, label: tip.label, kind: Other})
	}
	if len(stored.unreadable) > 0 && p.saved.Warning == "" {
		p.saved.Warning = fmt.Sprintf("what git cannot read or refuses to add is not saved (%d in all): %.200q",
			len(stored.unreadable), stored.unreadable[0])
	}
	return ctx.Err()
}

// stagedLabel names the part that keeps the checkout's index, when that is neither HEAD nor the files.
const stagedLabel = "staged"

// unpushed returns the commits on branches and detached heads that the forge lacks.
func (s saver) unpushed(ctx context.Context, found survey) (map[string]bool, error) {
	tips := commitsOf(found.branches)
	for _, scanned := range found.scans {
		tips = append(tips, scanned.head)
	}
	tips = slices.DeleteFunc(tips, func(id string) bool { return id == "" || slices.Contains(s.InForge, id) })
	if len(tips) == 0 {
		return nil, nil
	}
	listed, err := s.repo.Feed(ctx, revisions(tips, s.known(ctx)), "rev-list", "--stdin")
	commits := map[string]bool{}
	for _, id := range git.Lines(listed) {
		commits[id] = true
	}
	return commits, err
}

// commit makes one commit that reaches all the work, because the forge spends a process on each pushed ref.
func (p plan) commit(ctx context.Context, repo git.Runner) (first string, err error) {
	now := time.Now().Unix()
	onTop := func(tree, parent, message string) (string, error) {
		return worktree.Commit(ctx, repo, tree, strings.Fields(parent), now, message)
	}
	first, tree := p.saved.Head, p.main.loose
	if tree != p.main.head || first == "" {
		if first, err = onTop(cmp.Or(tree, worktree.EmptyTree), first, "Uncommitted work, saved by forge"); err != nil {
			return "", err
		}
	}
	if tree == "" {
		if tree, err = repo.Output(ctx, "rev-parse", first+"^{tree}"); err != nil {
			return "", err
		}
	}
	parts := p.parts
	for _, draft := range p.drafts {
		commit, err := onTop(draft.tree, draft.parents, "Other work, saved by forge")
		if err != nil {
			return "", err
		}
		parts = append(parts, Part{Commit: commit, Label: draft.label, Kind: draft.kind})
	}
	parents := []string{first}
	for _, part := range parts {
		if part.isParent() && !slices.Contains(parents, part.Commit) {
			parents = append(parents, part.Commit)
		}
	}
	return worktree.Commit(ctx, repo, tree, parents, now, encode(parts))
}
