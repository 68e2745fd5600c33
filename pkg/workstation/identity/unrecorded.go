package identity

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
)

// A slug can name stored data and have no record: an earlier release kept none, and gave every repository its
// PathSlug. The evidence is then the commits that its sessions began from, and the age of the repository.

// settings lists the files that say where this path's sessions would be stored.
func (c chooser) settings() []string {
	if slug := PathSlug(c.here.folder.path); !c.known.has(slug) {
		return []string{c.paths.RepositoryFile(slug), c.paths.File()}
	}
	return []string{c.paths.File()}
}

// startsOf returns a slug's starts on every machine, newest first.
func (c chooser) startsOf(slug string) (starts []model.UsageStart) {
	for _, usage := range c.usage {
		if usage.Slug == slug {
			starts = append(starts, usage.Starts...)
		}
	}
	slices.SortStableFunc(starts, func(a, b model.UsageStart) int { return b.At.Compare(a.At) })
	return starts
}

func (c chooser) inUse(slug string) bool {
	_, err := os.Stat(c.paths.RepositoryFile(slug))
	return err == nil || len(c.startsOf(slug)) > 0
}

// unrecordedHere gives the repository the slug of its path, if what is stored there is its own.
func (c chooser) unrecordedHere(ctx context.Context) (record, error) {
	slug := PathSlug(c.here.folder.path)
	if c.known.has(slug) {
		return record{}, nil
	}
	starts := c.startsOf(slug)
	if settings, err := os.Stat(c.paths.RepositoryFile(slug)); err == nil && len(starts) == 0 {
		starts = []model.UsageStart{{At: settings.ModTime()}}
	}
	if own, err := c.here.madeStarts(ctx, starts); !own || err != nil {
		return record{}, err
	}
	return record{Slug: slug}, nil
}

// madeStarts reports whether the starts at this repository's path were made in it, or in an earlier clone of it.
func (s observation) madeStarts(ctx context.Context, starts []model.UsageStart) (bool, error) {
	if len(starts) == 0 {
		return false, nil
	}
	var commits []string
	for _, start := range starts {
		if start.Commit != "" {
			commits = append(commits, start.Commit)
		}
	}
	older := s.folder.existedAt(starts[0].At)
	if len(commits) == 0 {
		return older, nil
	}
	// Git drops the commits that a rebase has replaced, so an older one will do. But not for a newer folder,
	// which may be another project from the same template.
	if !older {
		commits = commits[:1]
	}
	present, err := s.history().present(ctx, commits...)
	if err != nil || len(present) == 0 {
		return false, err
	}
	reflog := s.folder.reflog()
	if slices.ContainsFunc(present, func(commit string) bool { return bytes.Contains(reflog, []byte(commit)) }) {
		return true, nil
	}
	// It may have only fetched or merged the other project.
	theirs, err := s.history().root(ctx, present[0])
	if err != nil {
		return false, err
	}
	ours, err := s.history().root(ctx, s.repo.Head)
	return ours == theirs, err
}

// unrecordedElsewhere finds the slug of the path that the repository was moved from.
// Having the commit is not enough, for any clone has it: it must have been checked out here, in a folder that existed.
func (c chooser) unrecordedElsewhere(ctx context.Context) (record, error) {
	var found record
	var latest model.UsageStart
	reflog := c.here.folder.reflog()
	for _, usage := range c.usage {
		start, ok := lastInMainWorktree(usage)
		if !ok || c.known.has(usage.Slug) || !start.At.After(latest.At) {
			continue
		}
		if !c.here.folder.existedAt(start.At) || !bytes.Contains(reflog, []byte(start.Commit)) {
			continue
		}
		if !c.remains(ctx, start.Path, usage.Slug) {
			found, latest = record{Slug: usage.Slug, Folder: start.Path}, start
		}
	}
	return found, ctx.Err()
}

// lastInMainWorktree passes over linked worktrees, whose absence says nothing of where the repository is.
func lastInMainWorktree(usage model.Usage) (model.UsageStart, bool) {
	for _, start := range usage.Starts {
		if commitID().MatchString(start.Commit) && PathSlug(filepath.Join(start.Path, ".git")) == usage.Slug {
			return start, true
		}
	}
	return model.UsageStart{}, false
}

// remains reports whether the repository in folder may be the one that slug stands for.
func (c chooser) remains(ctx context.Context, folder, slug string) bool {
	commonDir := filepath.Join(folder, ".git")
	if _, err := os.Stat(commonDir); err != nil {
		return !isAbsent(err)
	}
	// A symlink may have been left in its place.
	if sameFile(commonDir, c.here.folder.path) {
		return false
	}
	other, err := workspace.Open(ctx, folder)
	if err != nil {
		return true
	}
	there := chooser{here: observe(other), known: c.known}
	if _, recorded := there.sameFolder(); recorded {
		return false // It has another slug.
	}
	own, err := there.here.madeStarts(ctx, c.startsOf(slug))
	return own || err != nil
}
