package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

const (
	// Uncommitted changes that vanish with no reset may be scratch work. From these sizes on they count as dropped.
	manyFiles, manyLines = 3, 50
	// maxTrees bounds the trees in which work is looked for.
	maxTrees = 40
)

// comparison tells whether the repository still has the work of an earlier state.
type comparison struct {
	saver saver
	// reached has the commits whose history is safe: the repository's own, and the forge's.
	reached []string
	// trees has every place where work can be now. The first is the checkout's files.
	trees   []string
	hasWork bool
	// rewound means that a reset has just taken HEAD and the files back. One that leaves HEAD in place may be git stash.
	rewound bool
	diffs   map[[2]string][]change
}

func (s saver) newComparison(ctx context.Context, found survey, p plan) *comparison {
	head := p.saved.Head
	c := &comparison{saver: s, diffs: map[[2]string][]change{}, hasWork: p.saved.Loose}
	c.trees = []string{cmp.Or(p.main.loose, head, worktree.EmptyTree), p.main.staged}
	for _, draft := range p.drafts {
		if draft.kind == Other {
			c.trees = append(c.trees, draft.tree)
		}
	}
	for _, scanned := range found.scans {
		c.reached = append(c.reached, scanned.head)
	}
	c.reached = distinct(append(c.reached, commitsOf(slices.Concat(found.stashes, found.branches, found.others))...))
	c.hasWork = c.hasWork || slices.ContainsFunc(c.reached, func(commit string) bool { return commit != s.start() })
	c.trees = distinct(slices.Concat(c.trees, c.reached, s.untrackedOf(ctx, found.stashes)))
	c.trees = c.trees[:min(len(c.trees), maxTrees)]
	c.reached = append(c.reached, s.known(ctx)...)
	return c
}

// start returns the commit that the session began from.
func (s saver) start() string {
	if len(s.InForge) == 0 {
		return worktree.EmptyTree
	}
	return s.InForge[0]
}

// distinct keeps the first of each id, and no empty one.
func distinct(ids []string) (kept []string) {
	for _, id := range ids {
		if id != "" && !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// untrackedOf returns the commits in which stashes keep their untracked files.
func (s saver) untrackedOf(ctx context.Context, parts []Part) (commits []string) {
	for _, part := range parts {
		if part.Kind != Stash {
			continue
		}
		if id, err := s.repo.Output(ctx, "rev-parse", "--quiet", "--verify", part.Commit+"^3"); err == nil {
			commits = append(commits, id)
		}
	}
	return commits
}

// lacks describes the work of a checkpoint that is missing now, or returns "".
// justBefore says that it is the last one, so that a file which differs has been edited.
func (c *comparison) lacks(ctx context.Context, earlier model.Dropped, justBefore bool) (what string, err error) {
	err = c.saver.withCheckpoint(ctx, earlier.Commit, func(message string) error {
		what, err = c.lacksOf(ctx, earlier, decode(message), justBefore)
		return err
	})
	return what, err
}

func (c *comparison) lacksOf(ctx context.Context, earlier model.Dropped, parts []Part, justBefore bool) (string, error) {
	rules := survivalRules{reset: earlier.Reset, edits: justBefore, before: []string{earlier.Commit}}
	head, inOperation := worktree.EmptyTree, false
	var tips []string
	for _, part := range parts {
		switch {
		case part.Kind == kindHead:
			head, tips = cmp.Or(part.Commit, head), append(tips, part.Commit)
		case part.Kind == kindGit:
			inOperation = part.Label != ""
		case part.isWork() && part.Label != stagedLabel, part.Kind == kindName && has(ctx, c.saver.repo, part.Commit):
			tips = append(tips, part.Commit)
		}
	}
	tips = distinct(append(tips, c.saver.untrackedOf(ctx, parts)...))
	rules.before = append(rules.before, tips[:min(len(tips), maxTrees)]...)
	var missing []string
	var failures error
	note := func(what string, err error) { missing, failures = append(missing, what), errors.Join(failures, err) }
	note(c.wiped(ctx, earlier))
	for _, tip := range tips {
		rules := rules
		if tip == head {
			rules.before = rules.before[1:] // Its uncommitted changes are edits of it.
		}
		note(c.lacksCommits(ctx, tip, c.reached, rules))
	}
	// The files of an aborted merge or rebase are not lost work.
	if !inOperation {
		note(c.lacksUncommitted(ctx, head, earlier.Commit, rules))
	}
	if failures != nil {
		return "", failures
	}
	missing = distinct(missing)
	return strings.Join(missing[:min(len(missing), 3)], "; "), nil
}

// lacksCommits describes the commits of tip that reached does not have, unless they were only rewritten.
func (c *comparison) lacksCommits(ctx context.Context, tip string, reached []string, rules survivalRules) (string, error) {
	if slices.Contains(reached, tip) {
		return "", nil
	}
	listed, err := c.saver.repo.Feed(ctx, revisions([]string{tip}, reached), "rev-list", "--first-parent", "--parents", "--stdin")
	gone := git.Lines(listed)
	if err != nil || len(gone) == 0 {
		return "", err
	}
	base := append(strings.Fields(gone[len(gone)-1]), worktree.EmptyTree)[1]
	changes, err := c.workBetween(ctx, base, tip)
	if err != nil {
		return "", err
	}
	if lost, err := c.lost(ctx, base, tip, changes, rules); !lost {
		return "", err
	}
	message, err := readMessage(ctx, c.saver.repo, tip)
	subject, _, _ := strings.Cut(message, "\n")
	if len(gone) == 1 {
		return fmt.Sprintf("the commit %.60q", subject), err
	}
	return fmt.Sprintf("%d commits up to %.60q", len(gone), subject), err
}

// lacksUncommitted looks at edits and at new files apart, because most of git's commands discard only one of the two.
func (c *comparison) lacksUncommitted(ctx context.Context, head, files string, rules survivalRules) (string, error) {
	changes, err := c.workBetween(ctx, head, files)
	if err != nil {
		return "", err
	}
	edits := slices.DeleteFunc(slices.Clone(changes), func(change change) bool { return change.from == noObject })
	added := slices.DeleteFunc(slices.Clone(changes), func(change change) bool { return change.from != noObject })
	editsLost, err := c.lost(ctx, head, files, edits, rules)
	if err != nil {
		return "", err
	}
	addedLost, err := c.lost(ctx, head, files, added, rules)
	if err != nil {
		return "", err
	}
	editsSurvive, addedSurvive := len(edits) > 0 && !editsLost, len(added) > 0 && !addedLost
	// To bring back a file that was deleted loses nothing.
	edits = slices.DeleteFunc(edits, func(change change) bool { return !editsLost || change.to == noObject })
	added = slices.DeleteFunc(added, func(change) bool { return !addedLost })
	missing := slices.Concat(edits, added)
	if len(missing) == 0 {
		return "", nil
	}
	what := "uncommitted changes to " + nameFiles(missing[0].path, len(missing))
	// No edit survives a hard reset.
	if !editsSurvive && (rules.reset || (!addedSurvive && !c.hasWork)) {
		return what, nil
	}
	lines, err := c.changedLines(ctx, head, files)
	// New files with no text are most often what a build left.
	added = slices.DeleteFunc(added, func(change change) bool { return len(lines[change.path]) == 0 })
	size := 0
	for _, change := range missing {
		size += len(lines[change.path])
	}
	switch count := len(edits) + len(added); {
	case len(edits) > 0 && size >= manyLines:
	case count >= manyFiles && (!editsSurvive || size >= manyFiles*manyLines):
	default:
		return "", err
	}
	return what, nil
}

// wiped describes files that a crash has emptied, or that went along with most of the project, as by `rm -rf *`.
func (c *comparison) wiped(ctx context.Context, earlier model.Dropped) (string, error) {
	changes, err := c.changes(ctx, earlier.Commit, c.trees[0])
	if err != nil {
		return "", err
	}
	var emptied []change
	arrived, deleted := map[string]bool{}, map[string]bool{}
	for _, change := range changes {
		arrived[change.to] = true
		if earlier.Crashed && change.to == emptyBlob && change.from != noObject {
			emptied = append(emptied, change)
		}
	}
	if len(emptied) > 0 {
		return "the content of " + nameFiles(emptied[0].path, len(emptied)), nil
	}
	for _, change := range changes {
		if change.to == noObject && !arrived[change.from] {
			deleted[change.path] = true
		}
	}
	if len(deleted) == 0 {
		return "", nil
	}
	work, err := c.workBetween(ctx, c.saver.start(), earlier.Commit)
	if err != nil || !slices.ContainsFunc(work, func(change change) bool { return deleted[change.path] }) {
		return "", err
	}
	var visible, gone int
	err = worktree.Records(ctx, c.saver.repo, func(path string) error {
		if !strings.HasPrefix(path, ".") {
			visible++
		}
		if deleted[path] {
			gone++
		}
		return nil
	}, "ls-tree", "-r", "-z", "--name-only", c.saver.start())
	if 2*gone <= visible {
		return "", err
	}
	return "most of the checkout's files", err
}

func nameFiles(first string, count int) string {
	if count == 1 {
		return fmt.Sprintf("%.80q", first)
	}
	return fmt.Sprintf("%.80q and %d more", first, count-1)
}
