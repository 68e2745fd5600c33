// Package worktree turns a worktree's uncommitted changes into trees, without writing its index or taking its locks.
// The host uses it for what goes into a sandbox, and the guest for what comes out.
package worktree

import (
	"context"
	"fmt"
	"strings"

	"forge/pkg/git"
)

// The modes that matter beyond an ordinary file's.
const (
	Absent  = "000000"
	Symlink = "120000"
	Gitlink = "160000"
	Folder  = "040000"
)

// Entry is one path of an index or a tree.
type Entry struct{ Mode, ID, Path string }

// IsBlob reports whether the entry is a file or a symbolic link.
func (e Entry) IsBlob() bool { return e.Mode != Absent && e.Mode != Gitlink && e.Mode != Folder }

// Removal is the entry that takes path out of an index.
func Removal(path string) Entry { return Entry{Absent, strings.Repeat("0", 40), path} }

// Change is a path that differs between HEAD, the index and the files.
type Change struct {
	// Entry is what the index has. An untracked repository's path ends in a slash.
	Entry
	// Staged means that the index differs from HEAD, and Loose that the file differs from the index.
	Staged, Loose bool
	// Deleted means that the path holds no file.
	Deleted  bool
	Conflict bool
}

// Status is where a worktree stands.
type Status struct {
	// Head is empty on a branch with no commit, and Branch on a detached HEAD.
	Head, Branch string
	Changes      []Change
	// Closed lists the folders that git could not look into.
	Closed []string
}

// ReadStatus does not look inside submodules.
func ReadStatus(ctx context.Context, repo git.Runner) (Status, error) {
	var status Status
	// Git compresses a large file even when it only needs the hash, which takes seven times as long.
	closed, err := Walk(ctx, Configured(repo, "pack.compression=0"), status.add, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
	status.Closed = closed
	// Git's words for "no branch" are in parentheses, which a branch's name may be too.
	if err == nil && strings.HasPrefix(status.Branch, "(") {
		var ref string
		if ref, err = repo.Output(ctx, "symbolic-ref", "--quiet", "HEAD"); git.Exited(err, 1) {
			err = nil
		}
		status.Branch = strings.TrimPrefix(ref, "refs/heads/")
	}
	return status, err
}

func (s *Status) add(record string) error {
	kind, rest, _ := strings.Cut(record, " ")
	switch kind {
	case "#":
		switch name, value, _ := strings.Cut(rest, " "); {
		case name == "branch.oid" && value != "(initial)":
			s.Head = value
		case name == "branch.head":
			s.Branch = value
		}
		return nil
	case "?":
		s.Changes = append(s.Changes, Change{Entry: Entry{Mode: Absent, Path: rest}, Loose: true})
		return nil
	case "1":
		if f := strings.SplitN(rest, " ", 8); len(f) == 8 && len(f[0]) == 2 {
			s.Changes = append(s.Changes, Change{Entry: Entry{f[3], f[6], f[7]}, Staged: f[0][0] != '.', Loose: f[0][1] != '.', Deleted: f[4] == Absent})
			return nil
		}
	case "u":
		if f := strings.SplitN(rest, " ", 10); len(f) == 10 {
			s.Changes = append(s.Changes, Change{Entry: Entry{Mode: Absent, Path: f[9]}, Loose: true, Deleted: f[5] == Absent, Conflict: true})
			return nil
		}
	}
	return fmt.Errorf("git status printed %.100q", record)
}

// Diff is a path that differs between two trees. In a merge, From is what the first parent has.
type Diff struct {
	// Commit is empty unless git names the commit that made the change.
	Commit   string
	From, To Entry
}

// Diffs runs a command of git's diff family on stdin, and reads its raw format.
func Diffs(ctx context.Context, repo git.Runner, stdin, command string, args ...string) ([]Diff, error) {
	raw, err := repo.Feed(ctx, stdin, append([]string{command, "--raw", "-z", "--no-abbrev", "--no-renames"}, args...)...)
	if err != nil {
		return nil, err
	}
	return parseDiffs(raw)
}

func parseDiffs(raw string) (diffs []Diff, err error) {
	var commit string
	for fields := strings.Split(raw, "\x00"); len(fields) > 1; fields = fields[1:] {
		if !strings.HasPrefix(fields[0], ":") {
			commit = fields[0]
			continue
		}
		before, after, err := ParseRaw(fields[0], fields[1])
		if err != nil {
			return nil, err
		}
		diffs, fields = append(diffs, Diff{commit, before[0], after}), fields[1:]
	}
	return diffs, nil
}

// ParseRaw reads one record of a raw diff: a colon for each parent, the modes, the ids and a status.
// It returns what each parent has at path, and what the commit has.
func ParseRaw(record, path string) (before []Entry, after Entry, err error) {
	parents := len(record) - len(strings.TrimLeft(record, ":"))
	words := strings.Fields(record[parents:])
	if len(words) != 2*parents+3 {
		return nil, after, fmt.Errorf("unexpected record %q", record)
	}
	modes, ids := words, words[parents+1:]
	for i := range parents {
		before = append(before, Entry{modes[i], ids[i], path})
	}
	return before, Entry{modes[parents], ids[parents], path}, nil
}

// ListTree returns what `git ls-tree` lists. Paths among args are taken literally.
func ListTree(ctx context.Context, repo git.Runner, args ...string) (entries []Entry, err error) {
	err = Records(ctx, repo.With("GIT_LITERAL_PATHSPECS=1"), func(record string) error {
		about, path, _ := strings.Cut(record, "\t")
		mode, _, _ := strings.Cut(about, " ")
		entries = append(entries, Entry{mode, about[strings.LastIndexByte(about, ' ')+1:], path})
		return nil
	}, append([]string{"ls-tree", "-z", "--full-tree"}, args...)...)
	return entries, err
}
