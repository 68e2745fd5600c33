package workspace

import (
	"context"
	"os"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// MergeTrees merges what ours and theirs have changed since base, with no checkout. Each is a commit or a tree.
// With conflicts, it names their paths, and the tree has git's markers in them.
func (s *Scratch) MergeTrees(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	if err := checkIDs(base, ours, theirs); err != nil {
		return "", nil, err
	}
	trees, err := s.Git.Output(ctx, "rev-parse", base+"^{tree}", ours+"^{tree}", theirs+"^{tree}")
	if err != nil {
		return "", nil, err
	}
	// Before 2.40 git takes no base but the one that it finds, so it gets a history of three commits.
	var commits []string
	for _, tree := range git.Lines(trees) {
		commit, err := worktree.Commit(ctx, s.Git, tree, commits[:min(len(commits), 1)], 0, "merge")
		if err != nil {
			return "", nil, err
		}
		commits = append(commits, commit)
	}
	out, err := s.merging().Output(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", commits[1], commits[2])
	fields := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	switch {
	case git.Exited(err, 129):
		return "", nil, problem.New("this git cannot merge without a checkout", "Install git 2.38 or later.")
	case err != nil && (!git.Exited(err, 1) || len(fields) < 2):
		return "", nil, err
	}
	return fields[0], fields[1:], nil
}

// merging reads no attributes, so no path of an agent's chooses a merge driver of the user's.
func (s *Scratch) merging() git.Runner {
	return worktree.Configured(s.Git, "core.attributesFile="+os.DevNull, "attr.tree="+worktree.EmptyTree,
		"merge.default=text", "merge.renormalize=false")
}
