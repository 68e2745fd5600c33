package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/lfsfilter"
	"forge/pkg/guest/unpack"
)

// survey is all that a repository holds which could be lost. Taking it stores nothing.
type survey struct {
	// scans has the checkout first, then the worktrees that the agent added.
	scans             []scan
	branches, stashes []Part
	// others are parts of the last checkpoint that the repository has lost.
	others []Part
	git    gitState
}

func (s saver) survey(ctx context.Context) (survey, error) {
	var found survey
	var checkout scan
	var linked []scan
	err := worktree.Together(
		func() (err error) { checkout, err = s.scan(ctx, s.repo); return err },
		func() (err error) { linked, err = s.scanLinked(ctx); return err },
		func() error { return checkRefs(s.gitDir) },
		func() (err error) { found.git, err = s.readGitState(ctx); return err },
		func() (err error) { found.branches, found.stashes, err = listRefs(ctx, s.repo); return err })
	found.scans = append([]scan{checkout}, linked...)
	// While a rebase or a merge is under way, what it stashed is in no ref.
	for _, file := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		if id, _ := os.ReadFile(filepath.Join(s.gitDir, file)); len(id) == len(worktree.EmptyTree)+1 { //nolint:gosec // the names are fixed
			found.stashes = slices.Insert(found.stashes, 0, Part{Commit: strings.TrimSpace(string(id)), Label: autostashLabel, Kind: Stash})
		}
	}
	return found, err
}

const autostashLabel = "autostash"

func listRefs(ctx context.Context, repo git.Runner) (branches, stashes []Part, err error) {
	refs, err := repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash")
	if err != nil {
		return nil, nil, err
	}
	for _, line := range git.Lines(refs) {
		id, ref, _ := strings.Cut(line, " ")
		if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
			branches = append(branches, Part{Commit: id, Label: branch, Kind: Branch})
			continue
		}
		entries, err := repo.Output(ctx, "rev-list", "--walk-reflogs", ref, "--")
		if err != nil {
			return nil, nil, err
		}
		for i, id := range git.Lines(cmp.Or(entries, id)) {
			stashes = append(stashes, Part{Commit: id, Label: fmt.Sprintf("stash-%d", i), Kind: Stash})
		}
	}
	return branches, stashes, nil
}

// scanLinked reads git's own records of the worktrees, which spares a process when there are none.
func (s saver) scanLinked(ctx context.Context) ([]scan, error) {
	records, _ := os.ReadDir(filepath.Join(s.gitDir, "worktrees"))
	var scans []scan
	for _, record := range records {
		gitDir := filepath.Join(s.gitDir, "worktrees", record.Name())
		link, err := os.ReadFile(filepath.Join(gitDir, "gitdir")) //nolint:gosec // the guest reads as the agent does
		if err != nil {
			continue
		}
		dir := filepath.Dir(strings.TrimSuffix(string(link), "\n"))
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(gitDir, dir)
		}
		if !exists(dir) {
			continue
		}
		repo := s.repo.With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir)
		repo.Dir = dir
		found, err := s.scan(ctx, repo)
		if ctx.Err() != nil {
			return nil, err
		}
		// One broken worktree must not cost the rest of the repository its checkpoint.
		if err != nil {
			found = scan{git: repo, broken: true}
		}
		scans = append(scans, found)
	}
	return scans, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path) //nolint:gosec // the guest reads as the agent does
	return err == nil
}

// revisions is the input that makes rev-list walk from tips and stop at limits.
func revisions(tips, limits []string) string {
	var input strings.Builder
	for _, id := range tips {
		// An empty line would end the list.
		if id != "" {
			input.WriteString(id + "\n")
		}
	}
	for _, id := range limits {
		input.WriteString("^" + id + "\n")
	}
	return input.String()
}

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
	var folders, hidden []string
	err := worktree.Together(
		func() (err error) { status, err = worktree.ReadStatus(ctx, repo.With(lfsfilter.HashOnly)); return err },
		func() (err error) { folders, hidden, err = listUnwatched(ctx, repo); return err })
	found := scan{git: repo, head: status.Head, branch: status.Branch, files: hidden, closed: status.Closed}
	if err != nil {
		return found, err
	}
	copied := unpack.CopiedBelow(s.Dir, repo.Dir)
	for _, change := range status.Changes {
		// The rules that had git ignore a copy of the user's may be gone.
		if change.ID == "" && !change.Conflict && copied.Cover(change.Path) {
			continue
		}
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

// listUnwatched returns the paths of an index whose edits `git status` would not show.
func listUnwatched(ctx context.Context, repo git.Runner) (gitlinks, hidden []string, err error) {
	err = worktree.Records(ctx, repo, func(record string) error {
		// The tag is in lower case for assume-unchanged, and S for skip-worktree.
		about, path, _ := strings.Cut(record, "\t")
		switch tag, entry, _ := strings.Cut(about, " "); {
		case strings.HasPrefix(entry, worktree.Gitlink):
			if isFolder(repo.Dir, path) {
				gitlinks = append(gitlinks, path)
			}
		case tag == "h", strings.EqualFold(tag, "s") && exists(filepath.Join(repo.Dir, path)):
			if !behindLink(repo.Dir, path) {
				hidden = append(hidden, path)
			}
		}
		return nil
	}, "ls-files", "-z", "--stage", "-v")
	return gitlinks, hidden, err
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
