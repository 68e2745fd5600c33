package identity

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"forge/pkg/config"
	"forge/pkg/model"
)

// chooser decides which slug a repository has. Where the evidence is weak it gives a new one, which loses nothing.
type chooser struct {
	paths config.Paths
	here  observation
	known records
	// usage is empty for a repository whose folder has a record.
	usage []model.Usage
}

// choose returns the repository's record as it was, which is empty for a new one, and as it is now.
func (c chooser) choose(ctx context.Context) (before, after record, err error) {
	if before, err = c.recognise(ctx); err != nil {
		return before, after, err
	}
	after, err = c.here.update(ctx, before)
	if after.Slug == "" {
		after.Slug = c.newSlug()
	}
	return before, after, err
}

// recognise tries the strongest evidence first.
func (c chooser) recognise(ctx context.Context) (record, error) {
	if found, ok := c.sameFolder(); ok {
		return found, nil
	}
	rules := []func(context.Context) (record, error){c.unrecordedHere, c.copied, c.clonedAgain, c.unrecordedElsewhere}
	for _, rule := range rules {
		if found, err := rule(ctx); found.Slug != "" || err != nil {
			return found, err
		}
	}
	return record{}, nil
}

// sameFolder finds the record of this very folder, wherever it has been moved, and whatever git has done in it.
func (c chooser) sameFolder() (found record, ok bool) {
	for _, r := range c.known {
		if r.Stamp == "" || r.Stamp != c.here.folder.stamp {
			continue
		}
		if r.CommonDir == c.here.folder.path {
			return r, true
		}
		// A snapshot of a file system has the same stamps, and is a copy.
		if !ok && c.hasLeft(r) {
			found, ok = r, true
		}
	}
	return found, ok
}

// copied finds the record of a repository that is gone, and that this one is a copy of.
// That is how a move to another file system looks, and a restored backup.
func (c chooser) copied(ctx context.Context) (record, error) {
	remote, err := c.here.history().remote(ctx)
	if err != nil {
		return record{}, err
	}
	for _, r := range c.known {
		if (r.Remote != "" && r.Remote != remote) || !c.hasLeft(r) || !c.here.folder.isCopyOf(r) {
			continue
		}
		if r.CommonDir != c.here.folder.path && wasRenamed(r) {
			continue
		}
		if r.Commit == "" {
			return r, nil
		}
		// Two copies of one template look like copies of each other, but do not have each other's commits.
		if has, err := c.here.history().hasAny(ctx, r.Commit); has || err != nil {
			return r, err
		}
	}
	return record{}, nil
}

// clonedAgain finds the record of the same project at this path.
func (c chooser) clonedAgain(ctx context.Context) (record, error) {
	for _, r := range c.known {
		if r.CommonDir != c.here.folder.path {
			continue
		}
		if same, err := c.sameProject(ctx, r); same || err != nil {
			return r, err
		}
	}
	return record{}, nil
}

func (c chooser) sameProject(ctx context.Context, r record) (bool, error) {
	history := c.here.history()
	if r.Remote == "" {
		// With no address to go by, it must have come as far as the old one, and from the same beginning.
		if has, err := history.hasAny(ctx, r.Commit); !has || err != nil {
			return false, err
		}
		root, err := history.root(ctx, c.here.repo.Head)
		return slices.Contains(r.Roots, root) || c.here.repo.Head == r.Commit, err
	}
	if remote, err := history.remote(ctx); remote != r.Remote || err != nil {
		return false, err
	}
	// An address can be given to another project, so the histories must meet, where there is any to compare.
	if shallow, err := history.shallow(ctx); shallow || r.Commit == "" || err != nil {
		return true, err
	}
	return history.hasAny(ctx, append(slices.Clip(r.Roots), r.Commit)...)
}

// hasLeft reports whether r's repository is no longer where it was seen, other than as this one.
func (c chooser) hasLeft(r record) bool {
	// The old path can lead here, as a symlink or a second mount.
	if sameFile(r.CommonDir, c.here.folder.path) {
		return true
	}
	there, err := statGitFolder(r.CommonDir)
	if err != nil {
		return isAbsent(err)
	}
	if there.stamp == r.Stamp {
		return false
	}
	// Between the folder itself and a copy that was left in its place, the folder wins.
	return r.Stamp == c.here.folder.stamp || !there.isCopyOf(r)
}

// wasRenamed reports whether r's repository is beside where it was seen, and only has not been used there yet.
func wasRenamed(r record) bool {
	parent := filepath.Dir(r.Folder)
	entries, _ := os.ReadDir(parent)
	return r.Stamp != "" && slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		there, _ := statGitFolder(filepath.Join(parent, entry.Name(), ".git"))
		return there.stamp == r.Stamp
	})
}

// newSlug depends only on what is stored and on the folder, so it is the same even if it could not be recorded.
func (c chooser) newSlug() string {
	slug := PathSlug(c.here.folder.path)
	for n := 0; c.known.has(slug) || c.inUse(slug); n++ {
		slug = slugOf(c.here.folder.path, fmt.Sprintf("\x00%s %d", c.here.folder.stamp, n))
	}
	return slug
}

// previousAtPath returns the slug of another repository that was last seen at this path, or "".
func (c chooser) previousAtPath() string {
	for _, r := range c.known {
		if r.CommonDir == c.here.folder.path {
			return r.Slug
		}
	}
	if slug := PathSlug(c.here.folder.path); !c.known.has(slug) && c.inUse(slug) {
		return slug
	}
	return ""
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func sameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
