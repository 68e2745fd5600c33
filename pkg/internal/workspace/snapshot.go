package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/problem"
)

// Options say what a session is not given.
type Options struct {
	Clean, NoHistory bool
	// Exclude lists absolute paths that never go in, such as forge's own state.
	Exclude []string
}

// Snapshot is the repository at the moment that a session starts.
type Snapshot struct {
	// Branch is the user's branch, or empty for a detached HEAD.
	Branch string
	// Head is the user's own commit, or empty on a branch that has none.
	Head string
	// Commit goes into the forge. It is Head, or a root commit with Head's tree that stands in for it.
	Commit string
	Author guestapi.Author
	// Extras describes what goes to the sandbox alone, or is nil if there is nothing.
	Extras *guestapi.Extras
	// Notices tell the user what stays behind. They are safe for a terminal.
	Notices []string

	git git.Runner
}

// Snapshot reads the repository's state. The caller closes it.
func (r *Repository) Snapshot(ctx context.Context, _ Options) (*Snapshot, error) {
	head, err := r.Git.Output(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
	if err != nil {
		return nil, problem.New("this repository has no commit", "Make one first.")
	}
	branch, _ := r.Git.Output(ctx, "branch", "--show-current")
	name, _ := r.Git.Output(ctx, "config", "user.name")
	email, _ := r.Git.Output(ctx, "config", "user.email")
	author := guestapi.Author{Name: cmp.Or(name, "forge agent"), Email: cmp.Or(email, "agent@forge.invalid")}
	return &Snapshot{Branch: branch, Head: head, Commit: head, Author: author, git: r.Git}, nil
}

// WritePack writes the objects that Commit reaches and haves do not.
func (s *Snapshot) WritePack(ctx context.Context, haves []string, w io.Writer) error {
	listed, err := s.git.Feed(ctx, strings.Join(append(haves, ""), "\n"), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return err
	}
	revisions := s.Commit + "\n"
	for _, line := range git.Lines(listed) {
		if id, isCommit := strings.CutSuffix(line, " commit"); isCommit {
			revisions += "^" + id + "\n"
		}
	}
	return s.git.Stream(ctx, strings.NewReader(revisions), w, "pack-objects", "--revs", "--stdout", "--thin", "--delta-base-offset", "--quiet")
}

// WriteExtras writes the stream that Extras describes.
func (s *Snapshot) WriteExtras(context.Context, io.Writer) error {
	return errors.New("this snapshot has no extras")
}

// Close removes what the snapshot made.
func (s *Snapshot) Close() error { return nil }
