package worktree

import (
	"context"
	"path"
	"strings"

	"forge/pkg/git"
)

// Clashing returns those of paths that are one of files, a folder of one, or below one.
func Clashing(paths, files []string) (clashing []string) {
	isFile, isFolder := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		isFile[file] = true
		for name := path.Dir(file); name != "." && !isFolder[name]; name = path.Dir(name) {
			isFolder[name] = true
		}
	}
	for _, candidate := range paths {
		clashes := isFolder[candidate]
		for name := candidate; name != "." && !clashes; name = path.Dir(name) {
			clashes = isFile[name]
		}
		if clashes {
			clashing = append(clashing, candidate)
		}
	}
	return clashing
}

// IgnoredInTheWay lists the worktree's ignored files that a switch to commit, or its merge, would overwrite.
func IgnoredInTheWay(ctx context.Context, repo git.Runner, commit string) ([]string, error) {
	list := func(args ...string) (paths []string, err error) {
		err = Records(ctx, repo, func(record string) error {
			paths = append(paths, strings.TrimSuffix(record, "/"))
			return nil
		}, args...)
		return paths, err
	}
	files, err := list("ls-tree", "-r", "-z", "--name-only", commit)
	if err != nil {
		return nil, err
	}
	ignored, err := list("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	return Clashing(ignored, files), err
}
