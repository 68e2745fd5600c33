package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
)

// RefuseLinkOut fails if any part of a path is a link that may have come with a repository, and that leaves it.
func RefuseLinkOut(ctx context.Context, typed string) error {
	dir := "."
	if filepath.IsAbs(typed) {
		dir = "/"
	}
	dir = Resolved(dir)
	for part := range strings.SplitSeq(typed, "/") {
		next := filepath.Join(dir, part)
		if linksOut(ctx, next) {
			return problem.New(fmt.Sprintf("a link of a repository's leads outside it, from %q to %q", typed, Resolved(typed)),
				"Name that path if you mean it.")
		}
		dir = Resolved(next)
	}
	return nil
}

// linksOut asks the nearest repository, because one further out may ignore all of that one.
// A link that git ignores and does not track is the user's own.
func linksOut(ctx context.Context, path string) bool {
	if _, err := os.Readlink(path); err != nil {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	repo, err := Open(ctx, filepath.Dir(path))
	if err != nil {
		return !errors.Is(err, ErrNotRepository)
	}
	if _, inside := repo.relative(target); inside {
		return false
	}
	own, _ := unpack.Ignored(ctx, repo.Git, []string{repo.PathOf(path)})
	return len(own) == 0
}

// Resolved returns an absolute path, without links if it exists.
func Resolved(path string) string {
	if !filepath.IsAbs(path) {
		// Cleaning it first would misread a ".." that follows a link.
		here, _ := os.Getwd()
		path = here + "/" + path
	}
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	return filepath.Clean(path)
}
