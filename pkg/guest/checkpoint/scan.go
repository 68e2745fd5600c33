package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// scan is how one worktree differs from its HEAD.
type scan struct {
	git          git.Runner
	head, branch string
	// staged turns HEAD's tree into the index's. removed and files then turn that into what is on disk.
	staged, removed []worktree.Entry
	files           []string
	// inner holds the branches and stashes of the repositories inside.
	inner []innerTip
	// closed lists the folders that cannot be read, and untouched the repositories inside that need no saving.
	closed, untouched []string
	broken            bool
	// intents are the paths of `git add --intent-to-add`.
	intents   []string
	conflicts bool
}

func (w scan) clean() bool { return len(w.staged)+len(w.removed)+len(w.files) == 0 }

func (s saver) scan(ctx context.Context, repo git.Runner) (scan, error) {
	var status worktree.Status
	var unwatched tracked
	err := worktree.Together(
		func() (err error) { status, err = worktree.ReadStatus(ctx, repo); return err },
		func() (err error) { unwatched, err = listUnwatched(ctx, repo); return err })
	found := scan{git: repo, head: status.Head, branch: status.Branch, files: unwatched.hidden, closed: status.Closed}
	if err != nil {
		return found, err
	}
	folders := unwatched.gitlinks
	for _, change := range status.Changes {
		if change.Staged {
			found.staged = append(found.staged, change.Entry)
		}
		found.conflicts = found.conflicts || change.Conflict
		if !change.Staged && change.ID == noObject {
			found.intents = append(found.intents, change.Path)
		}
		switch path := strings.TrimSuffix(change.Path, "/"); {
		case !change.Loose:
		case isFolder(repo.Dir, path):
			if change.Mode != worktree.Gitlink {
				found.removed = append(found.removed, worktree.Removal(path))
			}
			// Git lists the files of an ordinary folder, but not of a repository that has taken a file's place.
			if exists(filepath.Join(repo.Dir, path, ".git")) {
				folders = append(folders, path)
			}
		case change.Deleted:
			found.removed = append(found.removed, worktree.Removal(path))
		default:
			found.files = append(found.files, path)
		}
	}
	slices.Sort(folders)
	return found, s.addFolders(ctx, &found, slices.Compact(folders))
}

// tracked lists the paths of an index whose edits `git status` would not show.
type tracked struct{ gitlinks, hidden []string }

func listUnwatched(ctx context.Context, repo git.Runner) (tracked, error) {
	var found tracked
	err := worktree.Records(ctx, repo, func(record string) error {
		// The tag is in lower case for assume-unchanged, and S for skip-worktree.
		about, path, _ := strings.Cut(record, "\t")
		switch tag, entry, _ := strings.Cut(about, " "); {
		case strings.HasPrefix(entry, worktree.Gitlink):
			if isFolder(repo.Dir, path) {
				found.gitlinks = append(found.gitlinks, path)
			}
		case tag == "h", strings.EqualFold(tag, "s") && exists(filepath.Join(repo.Dir, path)):
			if !behindLink(repo.Dir, path) {
				found.hidden = append(found.hidden, path)
			}
		}
		return nil
	}, "ls-files", "-z", "--stage", "-v")
	return found, err
}

func isFolder(root, path string) bool {
	info, err := os.Lstat(filepath.Join(root, path)) //nolint:gosec // the guest reads as the agent does
	return err == nil && info.IsDir() && !behindLink(root, path)
}

// behindLink reports whether a symbolic link leads to path, which git refuses to add.
func behindLink(root, path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(root, dir)); err == nil && info.Mode()&os.ModeSymlink != 0 { //nolint:gosec // the guest reads as the agent does
			return true
		}
	}
	return false
}
