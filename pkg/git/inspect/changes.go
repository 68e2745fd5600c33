package inspect

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
)

const (
	modeAbsent  = "000000"
	modeTree    = "040000"
	modeSymlink = "120000"
	modeGitlink = "160000"
)

type entry struct{ mode, id string }

func (e entry) isBlob() bool { return e.exists() && e.mode != modeTree && e.mode != modeGitlink }

func (e entry) exists() bool { return e.mode != modeAbsent }

// change is a path that differs from what every parent has there.
type change struct {
	path   string
	before []entry
	after  entry
}

func (c change) isNew() bool { return !slices.ContainsFunc(c.before, entry.exists) }

func (c change) isDirectory() bool {
	isFile := func(e entry) bool { return e.exists() && e.mode != modeTree }
	return !isFile(c.after) && !slices.ContainsFunc(c.before, isFile)
}

func (c change) verb() string {
	switch {
	case !c.after.exists():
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

// readChanges reads a commit's id and its records: a colon per parent, the modes, the ids, a status, then the path.
func readChanges(r *bufio.Reader, id string) ([]change, error) {
	header, err := field(r)
	if err != nil {
		return nil, err
	}
	if header != id {
		return nil, fmt.Errorf("git answered for %q", header)
	}
	var changes []change
	for {
		if next, _ := r.Peek(1); string(next) != ":" {
			return changes, nil
		}
		record, err := field(r)
		if err != nil {
			return nil, err
		}
		parents := len(record) - len(strings.TrimLeft(record, ":"))
		words := strings.Fields(record[parents:])
		if len(words) != 2*parents+3 {
			return nil, fmt.Errorf("unexpected record %q", record)
		}
		path, err := field(r)
		if err != nil {
			return nil, err
		}
		entries := make([]entry, parents+1)
		for i := range entries {
			entries[i] = entry{mode: words[i], id: words[parents+1+i]}
		}
		changes = append(changes, change{path: path, before: entries[:parents], after: entries[parents]})
	}
}
