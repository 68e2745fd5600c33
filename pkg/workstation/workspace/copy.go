package workspace

import (
	"context"
	"io"
	"strings"

	"forge/pkg/git/inspect"
)

// Descends reports whether commit's history holds ancestor. It is false if either is not here.
func (s *Scratch) Descends(ctx context.Context, commit, ancestor string) bool {
	return checkIDs(commit, ancestor) == nil && s.Git.Run(ctx, "merge-base", "--is-ancestor", ancestor, commit) == nil
}

// WritePack writes the objects that tip reaches and haves do not.
func (s *Scratch) WritePack(ctx context.Context, tip string, haves []string, w io.Writer) error {
	return s.Git.Stream(ctx, strings.NewReader(revisions(tip, haves)), w, "pack-objects", "--revs", "--stdout", "--quiet")
}

// Copy makes a commit on parent that has tree, and the message and author of another. If that would change no file, it returns parent.
func (s *Scratch) Copy(ctx context.Context, commit inspect.Commit, parent, tree string) (string, error) {
	before, err := s.Git.Output(ctx, "rev-parse", parent+"^{tree}")
	if err != nil || before == tree {
		return parent, err
	}
	var raw strings.Builder
	if err := s.Git.Stream(ctx, nil, &raw, "cat-file", "commit", commit.ID); err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(withParents(raw.String(), map[string]string{commit.Parents[0]: parent}), "\n")
	return s.Git.Feed(ctx, "tree "+tree+"\n"+rest, "hash-object", "-t", "commit", "-w", "--stdin")
}
