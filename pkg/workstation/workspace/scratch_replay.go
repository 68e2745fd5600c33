package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/text/problem"
)

// Replay moves tip's commits from the stand-ins they grew on to the user's real commits, and returns the new tip.
// Only parents change, so every tree is the one that was reviewed, and the same tip always gives the same result.
// A history without a stand-in is returned as it is.
func (s *Scratch) Replay(ctx context.Context, tip string, standIns map[string]string) (string, error) {
	if len(standIns) == 0 {
		return tip, nil
	}
	if err := checkIDs(tip); err != nil {
		return "", err
	}
	listing, err := s.Git.Output(ctx, "rev-list", "--parents", "--topo-order", "--reverse", tip)
	if err != nil {
		return "", err
	}
	moved := map[string]string{}
	for _, line := range git.Lines(listing) {
		ids := strings.Fields(line)
		if original, isStandIn := standIns[ids[0]]; isStandIn {
			moved[ids[0]], err = original, s.checkStandIn(ctx, ids[0], original)
		} else if slices.ContainsFunc(ids[1:], func(parent string) bool { _, has := moved[parent]; return has }) {
			moved[ids[0]], err = s.reparent(ctx, ids[0], moved)
		}
		if err != nil {
			return "", err
		}
	}
	if moved[tip] == "" {
		return tip, nil
	}
	return moved[tip], nil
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
