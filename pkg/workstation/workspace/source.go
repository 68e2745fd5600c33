package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// source is a repository of the user's that git can read, and whose new objects land somewhere else.
type source struct {
	git git.Runner
	// promisor is the remote of a partial clone, or empty.
	promisor string
}

// borrow gives repo an object folder below temp, with its own as the alternate.
func borrow(repo git.Runner, objects, temp string) (source, error) {
	own, err := os.MkdirTemp(temp, "objects-")
	if err == nil {
		err = os.Mkdir(filepath.Join(own, "pack"), 0o700)
	}
	if err != nil {
		return source{}, err
	}
	repo = repo.With("GIT_OBJECT_DIRECTORY="+own, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+worktree.Alternate(objects),
		// Grafts would cut short a history that the commits themselves still name.
		"GIT_GRAFT_FILE="+filepath.Join(own, "no-grafts"))
	// The git-lfs filter writes objects, hooks and settings into the repository whenever it runs.
	return source{git: worktree.Configured(repo, "filter.lfs.process=", "filter.lfs.clean=", "filter.lfs.smudge=", "filter.lfs.required=false",
		"core.fsync=none", "fetch.writeCommitGraph=false")}, nil
}

// openSource is borrow, with the repository's own promisor.
func openSource(ctx context.Context, repo git.Runner, objects, temp string) (source, error) {
	s, err := borrow(repo, objects, temp)
	if err != nil {
		return s, err
	}
	settings, err := readSettings(ctx, s.git)
	return s.promisedBy(settings.promisor), err
}

// promisedBy names a partial clone's remote. A fetch would write a filter for it into the user's config, if it saw none.
func (s source) promisedBy(remote string) source {
	if remote == "" {
		return s
	}
	return source{worktree.Configured(s.git, "remote."+remote+".partialclonefilter=blob:none"), remote}
}

// missing lists the objects that a partial clone lacks, among those that the revisions reach.
func (s source) missing(ctx context.Context, revisions ...string) (string, error) {
	listed, err := s.git.Output(ctx, append(append([]string{"rev-list", "--objects", "--quiet", "--missing=print"}, revisions...), "--")...)
	return strings.ReplaceAll(listed, "?", ""), err
}

func (s source) hasHistory(ctx context.Context, commit string) (bool, error) {
	// Nearly every partial clone lacks something recent, which spares the walk through all of it.
	for _, limit := range []string{"--max-count=20", "--max-count=-1"} {
		if missing, err := s.missing(ctx, limit, commit); err != nil || missing != "" {
			return false, err
		}
	}
	return true, nil
}

// complete fetches what a partial clone lacks of the trees of the given commits. Left alone, git would connect once for each file.
func (s source) complete(ctx context.Context, commits ...string) error {
	for previous := ""; s.promisor != ""; {
		missing, err := s.missing(ctx, append([]string{"--no-walk"}, commits...)...)
		if err != nil || missing == "" || missing == previous {
			return err
		}
		previous = missing
		_, err = s.git.Feed(ctx, missing+"\n", "-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
			"--no-prune", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", s.promisor)
		if err != nil {
			return problem.Wrap(err, "this partial clone lacks some of its files, and they cannot be fetched",
				"Check that `git fetch` works there, then try again.")
		}
	}
	return nil
}

// offline keeps a partial clone from fetching what it lacks.
func offline(repo git.Runner) git.Runner {
	return repo.With("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
}
