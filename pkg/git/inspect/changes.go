package inspect

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

func exists(e worktree.Entry) bool { return e.Mode != worktree.Absent }

// change is a path that differs from what every parent has there.
type change struct {
	path   string
	before []worktree.Entry
	after  worktree.Entry
}

func (c change) isNew() bool { return !slices.ContainsFunc(c.before, exists) }

func (c change) isDirectory() bool {
	isFile := func(e worktree.Entry) bool { return exists(e) && e.Mode != worktree.Folder }
	return !isFile(c.after) && !slices.ContainsFunc(c.before, isFile)
}

func (c change) verb() string {
	switch {
	case !exists(c.after):
		return "deleted"
	case c.isNew():
		return "added"
	}
	return "changed"
}

// eachDiff calls use once per query, in order. A query is a commit id, optionally followed by ids that stand in for its parents.
// A rename is a deletion and an addition, so both names are seen. Directories are listed because an empty one has a name too.
func eachDiff(ctx context.Context, repo git.Runner, queries []string, use func(int, []change) error) error {
	return stream(ctx, repo, strings.NewReader(strings.Join(queries, "\n")+"\n"), func(r *bufio.Reader) error {
		for i, query := range queries {
			id, _, _ := strings.Cut(query, " ")
			changes, err := readChanges(r, id)
			if err != nil {
				return fmt.Errorf("reading the changes of %s: %w", id, err)
			}
			if err := use(i, changes); err != nil {
				return err
			}
		}
		return nil
	}, "diff-tree", "--stdin", "--always", "--root", "-r", "-t", "-c", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
}

// readChanges reads a commit's id and its records, each of which is followed by its path.
func readChanges(r *bufio.Reader, id string) ([]change, error) {
	header, err := field(r)
	if err != nil {
		return nil, err
	}
	if header != id {
		return nil, fmt.Errorf("git answered for %q", header)
	}
	var changes []change
	for next, _ := r.Peek(1); string(next) == ":"; next, _ = r.Peek(1) {
		record, recordErr := field(r)
		path, pathErr := field(r)
		before, after, err := worktree.ParseRaw(record, path)
		if err := cmp.Or(recordErr, err, pathErr); err != nil {
			return nil, err
		}
		changes = append(changes, change{path, before, after})
	}
	return changes, nil
}
