package workspace

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
)

// Drift is how a commit stands to a branch of the user's.
type Drift struct {
	// Behind counts the branch's commits that it lacks. It is 0 too once the branch holds the commit.
	Behind int
	// Conflicts are the paths that do not merge. Merged is false if git could not try.
	Conflicts []string
	Merged    bool
	// Tip is the branch's commit. Stuck says that the forge's base cannot move there: it is a stand-in, or was rewritten.
	Tip   string
	Stuck bool
}

// HeadsSource writes the objects that wants reach and haves do not.
type HeadsSource func(ctx context.Context, wants, haves []string, w io.Writer) error

// Drifts compares many commits of the forge with one of the user's branches, in a few runs of git.
// forks has each commit with its merge base as the forge knows it. The result lacks those that cannot be compared.
func (s *Scratch) Drifts(
	ctx context.Context, source HeadsSource, branch string, forks, standIns map[string]string,
) (map[string]Drift, error) {
	tip, err := s.repo.Git.Output(ctx, "show-ref", "--verify", "--hash", gitwire.BranchPrefix+branch)
	if err != nil {
		return nil, err
	}
	drifts := map[string]Drift{}
	var heads, known []string
	for head, fork := range forks {
		if cmp.Or(standIns[fork], fork) == tip {
			drifts[head] = Drift{Merged: true}
		} else {
			heads, known = append(heads, head), append(known, fork)
		}
	}
	if len(heads) == 0 {
		return drifts, nil
	}
	if err := s.receiveHeads(ctx, source, heads, append(known, tip), standIns); err != nil {
		return drifts, err
	}
	parents, err := s.parentsBeyond(ctx, heads, tip)
	if err != nil {
		return drifts, err
	}
	// Most PRs leave the branch at one of a few commits, so each such place is looked at once.
	places := map[string]*place{}
	var merges []merge
	for _, head := range heads {
		edges := edgesOf(head, parents, standIns)
		key := strings.Join(edges, " ")
		if _, done := places[key]; !done {
			places[key] = s.place(ctx, tip, edges, standIns)
		}
		switch at := places[key]; {
		case at == nil:
		case at.behind == 0 || key == head:
			drifts[head] = Drift{Merged: true}
		default:
			_, isBeyond := parents[forks[head]]
			drifts[head] = Drift{Behind: at.behind, Tip: tip, Stuck: isBeyond}
			merges = append(merges, merge{at.tip, head})
		}
	}
	for i, conflicts := range s.tryMerges(ctx, merges) {
		drift := drifts[merges[i].theirs]
		drift.Conflicts, drift.Merged = conflicts, true
		drifts[merges[i].theirs] = drift
	}
	return drifts, nil
}

// receiveHeads brings commits in one pack. known lists commits of the forge that may be here already.
func (s *Scratch) receiveHeads(ctx context.Context, from HeadsSource, heads, known []string, standIns map[string]string) error {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	known = slices.DeleteFunc(known, func(id string) bool { return !gitwire.IsID(id) })
	if err := checkIDs(heads...); err != nil {
		return err
	}
	for _, id := range known {
		// Made here, a stand-in spares the forge sending every file of the repository.
		if gitwire.IsID(standIns[id]) {
			again := Snapshot{Head: standIns[id], source: source{git: s.Git}}
			_ = again.chooseCommit(ctx, false, true)
		}
	}
	listed, err := s.Git.Feed(ctx, strings.Join(slices.Concat(heads, known), "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	isHere := func(id string) bool { return slices.Contains(git.Lines(listed), id) }
	wants := slices.DeleteFunc(slices.Clone(heads), isHere)
	if len(wants) == 0 {
		return nil
	}
	known = slices.DeleteFunc(known, func(id string) bool { return !isHere(id) })
	// Nothing is checked out of this pack. Receive's checks would let one damaged PR hide the drift of all.
	return pipe(ctx, func(ctx context.Context, w io.Writer) error { return from(ctx, wants, known, w) }, s.Git, "index-pack", "--stdin")
}

// parentsBeyond returns the parents of each commit that heads reach and tip does not.
func (s *Scratch) parentsBeyond(ctx context.Context, heads []string, tip string) (map[string][]string, error) {
	listed, err := s.Git.Feed(ctx, revisions(strings.Join(heads, "\n"), []string{tip}), "rev-list", "--parents", "--stdin")
	parents := map[string][]string{}
	for _, line := range git.Lines(listed) {
		ids := strings.Fields(line)
		parents[ids[0]] = ids[1:]
	}
	return parents, err
}

// edgesOf returns the commits at which head's history joins the user's: theirs, or stand-ins for theirs.
func edgesOf(head string, parents map[string][]string, standIns map[string]string) []string {
	edges, seen := map[string]bool{}, map[string]bool{}
	for next := []string{head}; len(next) > 0; next = next[1:] {
		id := next[0]
		_, isBeyond := parents[id]
		if _, isStandIn := standIns[id]; isStandIn || !isBeyond {
			edges[id] = true
		} else if !seen[id] {
			next, seen[id] = append(next, parents[id]...), true
		}
	}
	return slices.Sorted(maps.Keys(edges))
}

// place is a branch as seen from the commits at which a PR leaves it.
type place struct {
	behind int
	// tip has the branch's files, and shares history with the PR.
	tip string
}

// place returns nil if the PR shares no history with the branch, or stands for a commit that the repository has lost.
func (s *Scratch) place(ctx context.Context, tip string, edges []string, standIns map[string]string) *place {
	var users []string
	for _, edge := range edges {
		if original, isStandIn := standIns[edge]; !isStandIn {
			users = append(users, edge)
		} else if original != "" {
			users = append(users, original)
		}
	}
	if len(edges) == 0 || checkIDs(users...) != nil {
		return nil
	}
	count, err := s.Git.Feed(ctx, revisions(tip, users), "rev-list", "--count", "--stdin")
	if err == nil && !slices.Equal(users, edges) {
		var tree string
		if tree, err = s.Git.Output(ctx, "rev-parse", tip+"^{tree}"); err == nil {
			tip, err = worktree.Commit(ctx, s.Git, tree, edges, 0, "merge")
		}
	}
	behind, _ := strconv.Atoi(count)
	if err != nil {
		return nil
	}
	return &place{behind, tip}
}

type merge struct{ ours, theirs string }

// tryMerges returns the conflicts of each merge, as far as git gets. One before 2.39 makes none,
// and a partial clone may lack a file.
func (s *Scratch) tryMerges(ctx context.Context, merges []merge) (conflicts [][]string) {
	var pairs strings.Builder
	for _, m := range merges {
		pairs.WriteString(m.ours + " " + m.theirs + "\n")
	}
	out, _ := s.merging().Feed(ctx, pairs.String(), "merge-tree", "--stdin", "--name-only", "--no-messages")
	// Each answer is a status, a tree and the paths, and ends with an empty field.
	for range merges {
		answer, rest, whole := strings.Cut(out, "\x00\x00")
		fields := strings.Split(answer, "\x00")
		if !whole || len(fields) < 2 {
			break
		}
		conflicts, out = append(conflicts, fields[2:]), rest
	}
	return conflicts
}
