// Package identity gives each repository of the user's a slug, which names its PRs, sessions and settings.
// The slug follows a repository that moves, and another project at its path gets a new one.
// Nothing is written into a repository: what tells them apart is recorded with the user's settings.
package identity

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/workspace"
)

// Identity is what Find has found.
type Identity struct {
	Slug string
	// Notices are for the user, and are given once.
	Notices []string
	// UsageErr says why the usage could not be read. Slug is then a guess, and has not been recorded.
	UsageErr error
}

// ReadUsage says what is stored under each slug, wherever these files of settings have it stored.
type ReadUsage func(settings ...string) ([]model.Usage, error)

// Find identifies repo. It runs no git for a repository that is as it was last seen,
// and reads the usage only for one that has no record.
func Find(ctx context.Context, paths config.Paths, repo *workspace.Repository, read ReadUsage) (Identity, error) {
	here := observe(repo)
	file := registry(paths.Identities())
	if slug := file.unchanged(here.digest()); slug != "" {
		return Identity{Slug: slug}, nil
	}
	known, err := file.read()
	if err != nil {
		return Identity{}, err
	}
	choice := chooser{paths: paths, here: here, known: known}
	var usageErr error
	// This can wait for ssh, so it comes before the lock.
	if _, recorded := choice.sameFolder(); !recorded {
		choice.usage, usageErr = read(choice.settings()...)
	}
	unlock, unwritable := file.lock(ctx)
	if unwritable == nil {
		defer unlock()
		if choice.known, err = file.read(); err != nil {
			return Identity{}, err
		}
	}
	before, after, err := choice.choose(ctx)
	if err != nil {
		return Identity{}, problem.Wrap(err, "cannot read the repository", "Check that `git log` and `git fsck` work there.")
	}
	found := Identity{Slug: after.Slug}
	if usageErr != nil && before.Folder == "" {
		found.UsageErr = usageErr
		return found, nil
	}
	if unwritable == nil {
		unwritable = file.write(choice.known.with(after))
	}
	found.Notices = choice.notices(before, after)
	// A full disk must not keep the user from the commands that free it. The next command chooses the same slug.
	if unwritable != nil && (before.Folder != after.Folder || before.Stamp != after.Stamp) {
		found.Notices = append(found.Notices, "cannot record which repository this is: "+ui.Line(unwritable.Error()))
	}
	return found, nil
}

func (c chooser) notices(before, after record) []string {
	if before.Folder != "" && before.Folder != after.Folder {
		return []string{"this repository was at " + ui.Line(before.Folder) + ", and keeps its PRs, sessions and settings"}
	}
	previous := c.previousAtPath()
	if before.Slug != "" || previous == "" {
		return nil
	}
	notices := []string{"forge knew another repository at this path, and this one gets none of its PRs or settings. " +
		"`forge status --all` still lists its sessions"}
	if _, err := os.Stat(c.paths.RepositoryFile(previous)); err == nil {
		notices = append(notices, "its settings are still in "+c.paths.RepositoryFile(previous))
	}
	return notices
}

// PathSlug is the slug of the first repository whose git folder is commonDir.
func PathSlug(commonDir string) string { return slugOf(commonDir, "") }

func slugOf(commonDir, salt string) string {
	sum := sha256.Sum256([]byte(commonDir + salt))
	return fmt.Sprintf("%s-%x", workspace.SafeName(commonDir), sum[:4])
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}
