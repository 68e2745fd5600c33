package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/model"
)

// maxRechecked is how many of the newest dropped checkpoints are compared again with each new one.
const maxRechecked = 10

// findDropped returns the earlier checkpoints with work that the new one lacks.
// A comparison that fails changes nothing: it must not cost the session its checkpoint.
func (s saver) findDropped(ctx context.Context, found survey, p plan, saved model.Saved) []model.Dropped {
	moves, markRead := s.readMoves()
	changed := saved.Commit != s.Previous.Commit || saved.Head != s.Previous.Head
	hasEarlier := s.Previous.Commit != "" || len(s.Dropped) > 0
	if len(moves) == 0 && (!changed || !hasEarlier) {
		markRead()
		return s.Dropped
	}
	c := s.newComparison(ctx, found, p)
	var dropped []model.Dropped
	for i, earlier := range s.Dropped {
		if i < len(s.Dropped)-maxRechecked || !c.hasComeBack(ctx, earlier) {
			dropped = append(dropped, earlier)
		}
	}
	c.rewound = slices.ContainsFunc(moves, func(m move) bool { return c.rewinds(ctx, m) })
	reset := c.rewound || slices.ContainsFunc(moves, func(m move) bool { return m.reset && m.from == m.to })
	last := model.Dropped{Commit: s.Previous.Commit, Reset: reset, Crashed: s.Crashed}
	// covered has the commits that need no further checkpoint.
	covered := slices.Clone(c.reached)
	if last.Commit != "" && last.Commit != saved.Commit {
		last.What, _ = c.lacks(ctx, last, true)
		if last.What != "" {
			dropped = slices.DeleteFunc(dropped, func(d model.Dropped) bool { return d.Commit == last.Commit })
			dropped, covered = append(dropped, last), append(covered, last.Commit)
		}
	}
	// What was made and dropped between two checkpoints, or dropped by a forced push, is known only from git's logs.
	for number, left := range slices.Backward(moves) {
		rules := survivalRules{reset: left.reset && left.from != left.to, edits: true, before: []string{s.start()}}
		what, _ := c.lacksCommits(ctx, left.from, covered, rules)
		if what == "" {
			continue
		}
		commit, err := s.saveTip(ctx, found, left, fmt.Sprintf("%s-%d", s.Ref, number))
		if err != nil {
			return newest(dropped) // The logs are read again next time.
		}
		dropped = append(dropped, model.Dropped{Commit: commit, What: what, Reset: left.reset})
		covered = append(covered, commit)
	}
	markRead()
	return newest(dropped)
}

// rewinds reports whether a reset took the files back along with HEAD. Git's log does not tell that from a squash.
func (c *comparison) rewinds(ctx context.Context, m move) bool {
	if !m.reset {
		return false
	}
	changes, err := c.workBetween(ctx, m.to, m.from)
	if err != nil {
		return true
	}
	lost, err := c.lost(ctx, m.to, m.from, changes, survivalRules{reset: true})
	return lost || err != nil
}

func newest(dropped []model.Dropped) []model.Dropped {
	return dropped[max(0, len(dropped)-model.MaxDropped):]
}

func (c *comparison) hasComeBack(ctx context.Context, earlier model.Dropped) bool {
	what, err := c.lacks(ctx, earlier, false)
	return err == nil && what == ""
}

// saveTip makes a checkpoint of a clean checkout that stands where HEAD or a branch stood before a move.
func (s saver) saveTip(ctx context.Context, found survey, left move, ref string) (string, error) {
	branch := cmp.Or(left.branch, found.scans[0].branch)
	tip := plan{saved: model.Saved{Head: left.from}, parts: []Part{{Commit: left.from, Label: branch, Kind: kindHead}}}
	tip.parts = append(tip.parts, found.branches...)
	commit, err := tip.commit(ctx, s.repo)
	if err != nil {
		return "", err
	}
	return commit, s.push(ctx, commit, ref)
}

// move is an entry of a reflog that may have left commits behind.
type move struct {
	from, to string
	// branch is the one that was left, if the entry names it.
	branch string
	reset  bool
}

// maxMoves bounds the entries that one checkpoint looks into. The newest are kept.
const maxMoves = 20

var moveLine = regexp.MustCompile(`^([0-9a-f]{40}) ([0-9a-f]{40}) [^\t]*\t(?:(reset: moving|branch: Reset)|checkout: moving from (\S+)|update by push)`)

// readMoves returns the resets, switches and pushes since the last call of markRead, oldest first.
func (s saver) readMoves() (moves []move, markRead func()) {
	marks := filepath.Join(s.gitDir, "forge-reflogs")
	before, after := readJSON[map[string]int](marks), map[string]int{}
	logs := os.DirFS(filepath.Join(s.gitDir, "logs"))
	read := func(name, branch string) {
		content, _ := fs.ReadFile(logs, name)
		after[name] = len(content)
		// A log that has shrunk was expired, and its entries are old.
		for line := range strings.Lines(string(content[min(before[name], len(content)):])) {
			fields := moveLine.FindStringSubmatch(line)
			if fields == nil || fields[1] == noObject {
				continue
			}
			left := move{from: fields[1], to: fields[2], branch: branch, reset: fields[3] != ""}
			if name := fields[4]; name != "" && name != left.from {
				left.branch = name
			}
			if !slices.Contains(moves, left) {
				moves = append(moves, left)
			}
		}
	}
	read("HEAD", "")
	const pushed = "refs/remotes/origin"
	_ = fs.WalkDir(logs, pushed, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			read(name, strings.TrimPrefix(name, pushed+"/"))
		}
		return nil
	})
	// The forge has these commits. A reset still counts, because it also drops uncommitted changes.
	moves = slices.DeleteFunc(moves, func(m move) bool { return !m.reset && slices.Contains(s.InForge, m.from) })
	return moves[max(0, len(moves)-maxMoves):], func() {
		if !maps.Equal(before, after) {
			writeJSON(marks, after)
		}
	}
}
