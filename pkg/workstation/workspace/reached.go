package workspace

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/git"
)

// Reached marks those of commits that the history of any of tips holds. Neither need be here.
func (s *Scratch) Reached(ctx context.Context, commits, tips []string) (map[string]bool, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	if err := checkIDs(slices.Concat(commits, tips)...); err != nil {
		return nil, err
	}
	input := strings.Join(commits, "\n")
	here, err := s.Git.Feed(ctx, input+"\n", "rev-list", "--no-walk", "--ignore-missing", "--stdin")
	if err != nil {
		return nil, err
	}
	beyond, err := s.Git.Feed(ctx, revisions(input, tips), "rev-list", "--ignore-missing", "--stdin")
	reached := map[string]bool{}
	for _, id := range git.Lines(here) {
		reached[id] = true
	}
	for _, id := range git.Lines(beyond) {
		delete(reached, id)
	}
	return reached, err
}

// RemoteBranchesWith names, without their remotes, the user's remote-tracking branches that hold any of commits.
func (s *Scratch) RemoteBranchesWith(ctx context.Context, commits []string) ([]string, error) {
	if err := checkIDs(commits...); err != nil || len(commits) == 0 {
		return nil, err
	}
	args := []string{"for-each-ref", "--format=%(refname:lstrip=3)"}
	for _, commit := range commits {
		args = append(args, "--contains="+commit)
	}
	names, err := s.Transport.Output(ctx, append(args, "refs/remotes/")...)
	return git.Lines(names), err
}
