package provenance

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/lfs"
	"forge/pkg/git/worktree"
)

// Verify returns the files that are not as the user's git would have committed them, with the agent's first.
//
// It runs a filter only where `git add` would: in the user's worktree, on a path that has that filter there.
// So no attribute of the agent's starts a command. git-lfs is never run, because it writes into the repository.
func (t Tracker) Verify(ctx context.Context, found Findings) ([]filter.File, error) {
	attributes := filter.Attributes{Git: t.inWorktree(), Drivers: found.drivers.Names()}
	active, err := attributes.At(ctx, filter.Worktree, filter.Paths(slices.Concat(found.Unfiltered, found.others)))
	if err != nil {
		return nil, err
	}
	var skipped []filter.File
	for _, file := range found.Unfiltered {
		if !t.agentsPasses(ctx, found.drivers, file, active[file.Path] == file.Driver) {
			skipped = append(skipped, file)
		}
	}
	for _, file := range found.others {
		file.Driver = active[file.Path]
		if file.Driver == "" || t.usersPasses(ctx, found.drivers[file.Driver], file) {
			continue
		}
		// The user may have set the filter up after this commit.
		then, err := attributes.At(ctx, file.Commit, []string{file.Path})
		if err != nil {
			return nil, err
		}
		if then[file.Path] == file.Driver {
			skipped = append(skipped, file)
		}
	}
	return skipped, ctx.Err()
}

// agentsPasses accepts content that the filter leaves as it is, such as a notebook with no output to strip.
func (t Tracker) agentsPasses(ctx context.Context, drivers filter.Drivers, file filter.File, mayRun bool) bool {
	if drivers[file.Driver].IsLFS() {
		return t.isPointer(ctx, file.Blob)
	}
	if !mayRun {
		return false
	}
	cleaned, err := t.clean(ctx, file)
	return (err == nil && cleaned == file.Blob) || t.isUsersEdit(ctx, drivers, file)
}

// usersPasses trusts the user's own commit, unless cleaning changes the content and smudging finds nothing to undo.
// A round trip would not do, since a filter that encrypts may never give the same bytes twice.
func (t Tracker) usersPasses(ctx context.Context, driver filter.Driver, file filter.File) bool {
	if driver.IsLFS() {
		return t.isPointer(ctx, file.Blob)
	}
	cleaned, err := t.clean(ctx, file)
	if err != nil || cleaned == file.Blob {
		return true
	}
	if smudge, _ := t.Scratch.Transport.Output(ctx, "config", "--get", "filter."+file.Driver+".smudge"); smudge+driver.Process == "" {
		return true
	}
	stored, smudged := sha256.New(), sha256.New()
	err = errors.Join(
		t.Scratch.Git.Stream(ctx, nil, stored, "cat-file", "blob", file.Blob),
		t.running(file).Stream(ctx, nil, smudged, "cat-file", "--filters", "--path="+file.Path, file.Blob))
	return err == nil && !bytes.Equal(stored.Sum(nil), smudged.Sum(nil))
}

// isUsersEdit recognises the user's uncommitted work, which went through their filter on its way into the sandbox.
func (t Tracker) isUsersEdit(ctx context.Context, drivers filter.Drivers, file filter.File) bool {
	// After a checkout, the file in the worktree may be the agent's own.
	if t.recorded(file.Blob) || drivers[file.Driver].IsLFS() {
		return false
	}
	attributes := filter.Attributes{Git: t.inWorktree(), Drivers: drivers.Names()}
	active, err := attributes.At(ctx, filter.Worktree, []string{file.Path})
	if err != nil || active[file.Path] != file.Driver {
		return false
	}
	cleaned, err := t.running(file).Output(ctx, "hash-object", "--", file.Path)
	return err == nil && cleaned == file.Blob
}

// inWorktree has no index. check-attr would take a missing .gitattributes from it, and hash-object would not,
// so content that no filter has seen would seem to have come through one unchanged.
func (t Tracker) inWorktree() git.Runner {
	return t.Scratch.Transport.With("GIT_INDEX_FILE=" + filepath.Join(t.Scratch.Git.Dir, "no-index"))
}

// running makes a failure of the file's filter an error. Git would otherwise pass the content through.
func (t Tracker) running(file filter.File) git.Runner {
	return worktree.Configured(t.inWorktree(), "filter."+file.Driver+".required=true", "core.autocrlf=false")
}

// clean returns the id that `git add` would give the file's content.
func (t Tracker) clean(ctx context.Context, file filter.File) (string, error) {
	content, w := io.Pipe()
	defer func() { _ = content.Close() }()
	go func() { w.CloseWithError(t.Scratch.Git.Stream(ctx, nil, w, "cat-file", "blob", file.Blob)) }()
	var id strings.Builder
	err := t.running(file).Stream(ctx, content, &id, "hash-object", "--stdin", "--path="+file.Path)
	return strings.TrimSpace(id.String()), err
}

func (t Tracker) isPointer(ctx context.Context, blob string) bool {
	digits, _ := t.Scratch.Git.Output(ctx, "cat-file", "-s", blob)
	size, err := strconv.Atoi(digits)
	if err != nil || size >= lfs.MaxPointer {
		return false
	}
	content, err := t.Scratch.Git.Output(ctx, "cat-file", "blob", blob)
	return err == nil && !lfs.IsContent([]byte(content))
}
