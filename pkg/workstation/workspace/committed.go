package workspace

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/prtemplate"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// committed is what needs attention among the files of a commit.
type committed struct {
	gitlinks  []worktree.Entry
	secrets   []string
	templates []string
	usesLFS   bool
}

// maxOpened bounds how many files with plain names are searched for a key.
const maxOpened = 1000

// listCommitted opens only the files whose names call for it, because every start waits for it.
func listCommitted(ctx context.Context, repo git.Runner, commit string, excluded unpack.Paths) (committed, error) {
	var found committed
	opened := 0
	err := worktree.Records(ctx, repo, func(record string) error {
		about, name, _ := strings.Cut(record, "\t")
		if prtemplate.Is(name) {
			found.templates = append(found.templates, name)
		}
		switch base := path.Base(name); {
		case excluded.Cover(name):
			return problem.New(fmt.Sprintf("%s is committed, and must not go into a sandbox", ui.Line(name)),
				"Take it out of the repository with `git rm --cached` and commit, then run forge with --no-history.")
		case strings.HasPrefix(about, worktree.Gitlink):
			id := about[strings.LastIndexByte(about, ' ')+1:]
			found.gitlinks = append(found.gitlinks, worktree.Entry{Mode: worktree.Gitlink, ID: id, Path: name})
		case base == ".gitattributes":
			found.usesLFS = found.usesLFS || bytes.Contains(readStart(filepath.Join(repo.Dir, name)), []byte("filter=lfs"))
		case secretName(base), mayHoldKey(base) && holdsKey(readStart(filepath.Join(repo.Dir, name))):
			found.secrets = append(found.secrets, name)
		case opened < maxOpened && plainData(base):
			opened++
			if holdsKey(readStart(filepath.Join(repo.Dir, name))) {
				found.secrets = append(found.secrets, name)
			}
		}
		return nil
	}, "ls-tree", "-r", "-z", commit)
	return found, err
}

// relativeTo keeps the paths that lie below root, by their own name or through a link.
func relativeTo(root string, paths []string) unpack.Paths {
	var inside unpack.Paths
	for _, path := range paths {
		resolved, _ := filepath.EvalSymlinks(path)
		for _, name := range []string{path, resolved} {
			if relative, err := filepath.Rel(root, name); err == nil && relative != "." && filepath.IsLocal(relative) {
				inside = append(inside, filepath.ToSlash(relative))
			}
		}
	}
	return inside
}
