package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/inspect"
	"forge/pkg/text/problem"
)

// Replay moves tip's commits from those that they grew on to their twins, and returns the new tip. twins maps a commit to one
// with the same files, as a stand-in to the user's real commit, or to "" for none.
// Only parents change, so every tree is the one that was reviewed, and the same tip always gives the same result.
// A history that has none of twins is returned as it is.
func (s *Scratch) Replay(ctx context.Context, tip string, twins map[string]string) (string, error) {
	moved, err := s.Replayed(ctx, tip, twins)
	return cmp.Or(moved[tip], tip), err
}

// Replayed is Replay that returns the new id of each commit that it has moved, and of those that they stand on.
func (s *Scratch) Replayed(ctx context.Context, tip string, twins map[string]string) (map[string]string, error) {
	moved := map[string]string{}
	if len(twins) == 0 {
		return moved, nil
	}
	known := slices.Collect(maps.Keys(twins))
	if err := checkIDs(append(known, tip)...); err != nil {
		return nil, err
	}
	listing, err := s.Git.Feed(ctx, revisions(tip, known), "rev-list", "--parents", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
	if err != nil {
		return nil, err
	}
	// The last line is for a tip that is a twin itself, and so is not listed.
	for _, line := range append(git.Lines(listing), "- "+tip) {
		commit, parents, _ := strings.Cut(line, " ")
		isMoved := false
		for parent := range strings.FieldsSeq(parents) {
			_, done := moved[parent]
			twin, has := twins[parent]
			if has && !done {
				if err := s.checkStandIn(ctx, parent, twin); err != nil {
					return nil, err
				}
				moved[parent] = twin
			}
			isMoved = isMoved || done || has
		}
		if isMoved && commit != "-" {
			if moved[commit], err = s.reparent(ctx, commit, moved); err != nil {
				return nil, err
			}
		}
	}
	return moved, nil
}

func (s *Scratch) checkStandIn(ctx context.Context, standIn, original string) error {
	if original == "" {
		return nil
	}
	if err := checkIDs(original); err != nil {
		return err
	}
	trees, err := s.Git.Output(ctx, "rev-parse", standIn+"^{tree}", original+"^{tree}")
	if both := git.Lines(trees); err != nil || both[0] != both[1] {
		return problem.New("the session began from your commit "+original+", which this repository no longer has", "Fetch that commit, then try again.")
	}
	return nil
}

func (s *Scratch) reparent(ctx context.Context, commit string, moved map[string]string) (string, error) {
	var raw strings.Builder
	if err := s.Git.Stream(ctx, nil, &raw, "cat-file", "commit", commit); err != nil {
		return "", err
	}
	return s.Git.Feed(ctx, withParents(raw.String(), moved), "hash-object", "-t", "commit", "-w", "--stdin")
}

// withParents rewrites a commit's parents. It drops a signature, which would no longer hold.
func withParents(raw string, moved map[string]string) string {
	header, message, _ := strings.Cut(raw, "\n\n")
	var out strings.Builder
	signature := false
	for line := range strings.SplitSeq(header, "\n") {
		name, value, _ := strings.Cut(line, " ")
		signature = strings.HasPrefix(name, "gpgsig") || (name == "" && signature)
		switch parent, isMoved := moved[value]; {
		case signature:
		case name != "parent" || !isMoved:
			out.WriteString(line + "\n")
		case parent != "":
			fmt.Fprintf(&out, "parent %s\n", parent)
		}
	}
	return out.String() + "\n" + message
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
