package compose

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// These are Linux's.
const (
	maxPath  = 4096
	maxLinks = 40
)

var errNotInCommit = fmt.Errorf("%w in your last commit", errUntracked)

// ReadCommitted is Find and Read for a run that gets no uncommitted work, so all is as the last commit has it.
// edited names the files that the worktree has otherwise, also with an error, which they may have mended.
func ReadCommitted(ctx context.Context, repo git.Runner, start string, variables []string) (p *Project, edited []string, err error) {
	repo = repo.With("GIT_LITERAL_PATHSPECS=1")
	// Most repositories have no Compose file, and some are large.
	wanted := candidates(start)
	near, err := listCommitted(ctx, repo, wanted...)
	if err != nil {
		return nil, nil, err
	}
	file := near.first(wanted)
	if file == "" {
		return &Project{}, nil, nil
	}
	files, err := listCommitted(ctx, repo)
	if err != nil {
		return nil, nil, err
	}
	// Git would not say that an overlooked file is edited, and a partial clone would fetch one that is not checked out.
	index, err := listTracked(ctx, repo)
	if err != nil {
		return nil, nil, err
	}
	files.private = index.private
	p, err = read(files, file, variables)
	compared := slices.Concat(files.opened, overridesOf(file), []string{file, cmp.Or(Find(files.top, start), file)})
	statusErr := worktree.Records(ctx, repo, func(record string) error {
		edited = append(edited, record[len("XY "):])
		return nil
	}, append([]string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"}, sortedOnce(compared)...)...)
	return p, sortedOnce(edited), cmp.Or(err, statusErr)
}

// listCommitted lists the last commit's files at these paths, or all of them.
func listCommitted(ctx context.Context, repo git.Runner, paths ...string) (*tracked, error) {
	entries, err := worktree.ListTree(ctx, repo, append([]string{"-r", "HEAD", "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	t := &tracked{top: repo.Dir, modes: map[string]string{}, git: askingOnce(ctx, repo)}
	for _, entry := range entries {
		t.paths, t.modes[entry.Path] = append(t.paths, entry.Path), entry.Mode
	}
	slices.Sort(t.paths)
	return t, nil
}

// findInCommit is find by the commit's own links.
func (t *tracked) findInCommit(file string) (found string, isDir bool, err error) {
	found = "."
	for rest, links := file, 0; rest != ""; {
		if len(rest) > maxPath || links > maxLinks {
			return "", false, errNotInCommit
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if found = path.Join(found, name); !filepath.IsLocal(found) {
			return "", false, errOutside
		}
		if t.modes[found] != worktree.Symlink {
			continue
		}
		target, err := t.git("cat-file", "blob", "HEAD:"+found)
		if err != nil {
			return "", false, err
		} else if path.IsAbs(target) {
			return "", false, errOutside
		}
		found, rest, links = path.Dir(found), target+"/"+rest, links+1
	}
	isDir = t.holdsFiles(found) || t.modes[found] == worktree.Gitlink
	if !isDir && t.modes[found] == "" {
		return "", false, errNotInCommit
	}
	return found, isDir, nil
}
