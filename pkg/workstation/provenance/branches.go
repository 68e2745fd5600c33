package provenance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// Branches knows which branches of the user's a checkout has made of work that they had not approved.
// Such a branch stays an agent's, whatever is committed on it. Work that the user merges into another is their own.
type Branches struct {
	Repo *workspace.Repository
	// State is forge's state folder, which holds an empty file for each.
	State string
}

func (b Branches) folder() string {
	return filepath.Join(b.State, "checked-out", "branches", b.Repo.Slug)
}

func (b Branches) file(name string) string {
	return filepath.Join(b.folder(), fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

// Record notes whether a branch that a checkout has just made, or found as it should be, is approved.
func (b Branches) Record(name string, approved bool) error {
	var err error
	if approved {
		err = os.RemoveAll(b.file(name))
	} else {
		err = cmp.Or(os.MkdirAll(b.folder(), 0o700), os.WriteFile(b.file(name), nil, 0o600))
	}
	if err != nil {
		return problem.Wrap(err, "cannot note that "+name+" is an agent's work", "Check that "+b.State+" can be written, then try again.")
	}
	return nil
}

// Current returns the worktree's branch if that is an agent's, and otherwise "".
func (b Branches) Current(ctx context.Context) (string, error) {
	// Most repositories have none, and their starts need not wait for git.
	if _, err := os.Stat(b.folder()); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	name, err := b.Repo.Git.Output(ctx, "branch", "--show-current")
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(b.file(name)); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return name, nil
}
