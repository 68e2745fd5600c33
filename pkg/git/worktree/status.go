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
	Gitlink = "160000"
)

// Entry is one path of an index or a tree.
type Entry struct{ Mode, ID, Path string }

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
	closed, err := Walk(ctx, repo, status.add, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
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
