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
	files, err := Paths(ctx, repo, "ls-tree", "-r", "-z", "--name-only", commit)
	if err != nil {
		return nil, err
	}
	ignored, err := Paths(ctx, repo, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	return Clashing(ignored, files), err
}

// Clash reports whether two branches cannot both exist: they are one, or one would be a folder of the other.
func Clash(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}
