package workspace

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// InTheWay returns the branch that keeps git from making one called name, or "". Git cannot hold both a and a/b.
// tips has each branch's commit, by its name.
func InTheWay(name string, tips map[string]string) string {
	for _, branch := range slices.Sorted(maps.Keys(tips)) {
		if worktree.Clash(name, branch) {
			return branch
		}
	}
	return ""
}

// FreeName returns the first variant of name that git could add to tips, or that is already at the commit reusable.
func FreeName(name string, tips map[string]string, reusable string) string {
	if other := InTheWay(name, tips); other != "" && len(other) < len(name) {
		name = strings.ReplaceAll(name, "/", "-")
	}
	for n, variant := 2, name; ; n, variant = n+1, fmt.Sprintf("%s-%d", name, n) {
		if tip, exists := tips[variant]; (exists && tip == reusable) || InTheWay(variant, tips) == "" {
			return variant
		}
	}
}

// CreateBranch copies a commit into the user's repository as a new branch, and returns the branch's name.
// A branch of that name at another commit is left alone: exact makes that an error, and otherwise the name gets a number.
func (s *Scratch) CreateBranch(ctx context.Context, commit, name string, exact bool) (string, error) {
	if !gitwire.ValidRef(gitwire.BranchPrefix+name) || name == "HEAD" {
		return "", problem.New(fmt.Sprintf("%q is not a valid branch name", name), "Choose another with --branch.")
	}
	listing, err := s.repo.Git.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")
	if err != nil {
		return "", err
	}
	tips := map[string]string{}
	for _, line := range git.Lines(listing) {
		id, branch, _ := strings.Cut(line, " ")
		tips[branch] = id
	}
	lacking := revisions(commit, slices.Collect(maps.Values(tips)))
	// The branch of a repository that has no commit yet is checked out, so creating it would change the worktree's state.
	if current, _ := s.repo.Git.Output(ctx, "branch", "--show-current"); current != "" && tips[current] == "" {
		tips[current] = gitwire.ZeroID
	}
	free := FreeName(name, tips, commit)
	switch {
	case exact && free != name:
		return "", problem.New("you already have a branch "+InTheWay(name, tips)+", and forge overwrites nothing",
			"Choose another name with --branch.")
	case tips[free] == commit:
		return free, nil
	}
	err = pipe(ctx, func(ctx context.Context, w io.Writer) error {
		return s.Git.Stream(ctx, strings.NewReader(lacking), w, "pack-objects", "--revs", "--local", "--stdout", "--quiet")
	}, s.repo.Git, "index-pack", "--stdin")
	if err == nil {
		err = s.repo.Git.Run(ctx, "update-ref", "-m", "forge checkout", gitwire.BranchPrefix+free, commit, "")
	}
	if err != nil {
		return "", problem.Wrap(err, "cannot make the branch "+free, "Choose another name with --branch.")
	}
	return free, nil
}
