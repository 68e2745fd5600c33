package checkpoint

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/git/worktree"
)

const (
	noObject  = "0000000000000000000000000000000000000000"
	emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
	// maxPatch bounds what is read of one diff. Past it, only whole files are compared.
	maxPatch = 16 << 20
	// shortLine is the length below which a line proves nothing outside its own file.
	shortLine = 12
)

// change is one path of a diff. from or to is noObject where there is no file.
type change struct{ path, from, to string }

// survivalRules says what counts as work that has survived.
type survivalRules struct {
	// reset means that git was told to drop something, so more than half of the files must have survived. Otherwise one is enough.
	reset bool
	// edits lets any new content of a file count as an edit of the old, unless HEAD was rewound. What the trees of before had is not new.
	edits  bool
	before []string
}

func (c *comparison) changes(ctx context.Context, from, to string) ([]change, error) {
	key := [2]string{from, to}
	if changes, known := c.diffs[key]; known || from == to {
		return changes, nil
	}
	var changes []change
	diffs, err := c.saver.diffTrees(ctx, from, to)
	for _, diff := range diffs {
		if diff.From.ID != diff.To.ID {
			changes = append(changes, change{path: diff.To.Path, from: diff.From.ID, to: diff.To.ID})
		}
	}
	if err == nil {
		c.diffs[key] = changes
	}
	return changes, err
}

// workBetween leaves out the user's uncommitted changes, which they still have.
func (c *comparison) workBetween(ctx context.Context, from, to string) ([]change, error) {
	changes, err := c.changes(ctx, from, to)
	if err != nil || c.saver.Extras == nil || c.saver.Extras.Loose == "" {
		return changes, err
	}
	// After a resume these trees may be missing. Then all counts as the agent's.
	extras, _ := c.changes(ctx, c.saver.Extras.Commit, c.saver.Extras.Loose)
	users := map[string]string{}
	for _, change := range extras {
		users[change.path] = change.to
	}
	return slices.DeleteFunc(slices.Clone(changes), func(change change) bool { return users[change.path] == change.to }), nil
}

// lost reports whether changes, which tip made on base, are gone from the repository.
func (c *comparison) lost(ctx context.Context, base, tip string, changes []change, rules survivalRules) (bool, error) {
	allowed := len(changes) - 1
	if rules.reset {
		allowed = (len(changes) - 1) / 2
	}
	missing := slices.Clone(changes)
	// Each way to find a file costs more than the one before.
	for _, find := range []func() (func(change) bool, error){
		func() (func(change) bool, error) { return c.findSame(ctx, base) },
		func() (func(change) bool, error) { return c.findEdited(ctx, base, rules) },
		func() (func(change) bool, error) { return c.findLines(ctx, base, tip) },
	} {
		if len(missing) == 0 || len(missing) <= allowed {
			return false, nil
		}
		survives, err := find()
		if err != nil {
			return false, err
		}
		missing = slices.DeleteFunc(missing, survives)
	}
	return len(missing) > allowed, nil
}

func (c *comparison) changesTo(ctx context.Context, base string, trees []string) (map[change]bool, error) {
	all := map[change]bool{}
	for _, tree := range trees {
		changes, err := c.changes(ctx, base, tree)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			all[change] = true
		}
	}
	return all, nil
}

// findSame finds a file's very content, under any name.
func (c *comparison) findSame(ctx context.Context, base string) (func(change) bool, error) {
	now, err := c.changesTo(ctx, base, c.trees)
	blobs := map[string]bool{}
	for change := range now {
		blobs[change.to] = change.to != noObject && change.to != emptyBlob
	}
	return func(change change) bool { return now[change] || blobs[change.to] }, err
}

// findEdited finds a file that has content which it has not had before.
func (c *comparison) findEdited(ctx context.Context, base string, rules survivalRules) (func(change) bool, error) {
	edited := map[string]bool{}
	survives := func(change change) bool { return edited[change.path] }
	if !rules.edits || (rules.reset && c.rewound) {
		return survives, nil
	}
	old, err := c.changesTo(ctx, base, rules.before)
	if err != nil {
		return nil, err
	}
	now, err := c.changesTo(ctx, base, c.trees)
	for change := range now {
		if !old[change] && change.to != noObject {
			edited[change.path] = true
		}
	}
	return survives, err
}

// findLines finds a file of which half the changed lines are still changed so, there or in another file.
func (c *comparison) findLines(ctx context.Context, base, tip string) (func(change) bool, error) {
	now := map[string]bool{}
	for _, tree := range c.trees {
		files, err := c.changedLines(ctx, base, tree)
		if err != nil {
			return nil, err
		}
		for _, lines := range files {
			for _, line := range lines {
				now[line] = true
			}
		}
	}
	wanted, err := c.changedLines(ctx, base, tip)
	return func(change change) bool {
		lines := wanted[change.path]
		// Any other edit of a line removes it too, so removals count only where nothing was added.
		if added := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line[0] == '-' }); len(added) > 0 {
			lines = added
		}
		found := 0
		for _, line := range lines {
			if now[line] {
				found++
			}
		}
		return found > 0 && 2*found >= len(lines)
	}, err
}

// changedLines returns, by path, each line that a diff adds or removes, with its sign and without its indentation.
func (c *comparison) changedLines(ctx context.Context, from, to string) (map[string][]string, error) {
	patch := &capped{}
	err := worktree.Configured(c.saver.repo, "core.bigFileThreshold=1m").Stream(ctx, nil, patch,
		"diff-tree", "-r", "-p", "--unified=0", "--no-renames", "--no-prefix", "--no-ext-diff", "--no-textconv", from, to, "--")
	return patchLines(patch.text.String()), err
}

func patchLines(patch string) map[string][]string {
	files := map[string][]string{}
	path, inHunk := "", false
	for line := range strings.SplitSeq(patch, "\n") {
		switch {
		case strings.HasPrefix(line, "diff "):
			inHunk = false
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")) && line[4:] != "/dev/null":
			path = strings.TrimSuffix(line[4:], "\t")
			if unquoted, err := strconv.Unquote(path); err == nil {
				path = unquoted
			}
		case inHunk && (strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-")):
			text := strings.TrimSpace(line[1:])
			if text != "" && len(text) < shortLine {
				text += "\x00" + path
			}
			if text != "" {
				files[path] = append(files[path], line[:1]+text)
			}
		}
	}
	return files
}

// capped keeps the first maxPatch bytes.
type capped struct{ text strings.Builder }

func (c *capped) Write(p []byte) (int, error) {
	c.text.Write(p[:min(len(p), maxPatch-c.text.Len())])
	return len(p), nil
}
