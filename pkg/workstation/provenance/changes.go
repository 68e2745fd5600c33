package provenance

import (
	"context"
	"slices"
)

// MayHaveChanged reports whether any commit that is not known to be the user's has touched one of the files.
// It is for a worktree that Current has named a branch for.
func (b Branches) MayHaveChanged(ctx context.Context, files []string) (bool, error) {
	known, err := b.list()
	if err != nil || len(known) == 0 {
		return false, err
	}
	// Where the disk ignores case, a file of another spelling is written over one of them.
	var paths []string
	for _, file := range files {
		paths = append(paths, ":(literal,icase)"+file)
	}
	commit, err := b.Repo.Git.With("GIT_LITERAL_PATHSPECS=0").Output(ctx, slices.Concat(
		[]string{"rev-list", "--max-count=1", "--ignore-missing", b.Repo.Head, "REBASE_HEAD", "--not"}, usersOfAll(known),
		[]string{"--"}, paths)...)
	return commit != "", err
}
