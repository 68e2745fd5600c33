// Package workspace reads the user's repository with real git. It writes there only what the user asks for.
package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/text/problem"
)

// ErrNotRepository means that a folder is in no git repository.
var ErrNotRepository = errors.New("not a git repository")

// Repository is the user's repository, as seen from one of its worktrees.
type Repository struct {
	// Git runs in Root, the top of the worktree.
	Git  git.Runner
	Root string
	// CommonDir is the repository's identity. Linked worktrees share it.
	CommonDir string
	// Name is safe in a path and a URL. Slug adds a hash of the identity, and names the repository in the forge.
	Name, Slug string
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repository, error) {
	const runInside = "Run forge inside a repository, or name one with --repo. `git init` makes one."
	dir, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, problem.Wrap(err, "cannot open the folder", runInside)
	}
	here := git.Runner{Dir: dir, Env: []string{"LC_ALL=C"}}
	both, err := here.Output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
	switch failure, refused := errors.AsType[*git.Error](err); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, problem.New("git is not on your PATH", "Install git 2.31 or later.")
	case refused && strings.Contains(failure.Stderr, "not a git repository"):
		return nil, problem.Wrap(ErrNotRepository, dir, runInside)
	case err != nil:
		return nil, problem.Wrap(err, "cannot use "+dir, "Run forge in a worktree where `git status` works.")
	}
	// Every command comes here, so git is asked once. Only a path with a line break needs a second question.
	root, common, _ := strings.Cut(both, "\n")
	if strings.Contains(common, "\n") {
		common, err = here.Output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
		root = strings.TrimSuffix(both, "\n"+common)
	}
	if err == nil {
		common, err = filepath.EvalSymlinks(common)
	}
	if err != nil {
		return nil, err
	}
	name := safeName(common)
	sum := sha256.Sum256([]byte(common))
	return &Repository{Git: git.Runner{Dir: root}, Root: root, CommonDir: common, Name: name, Slug: fmt.Sprintf("%s-%x", name, sum[:4])}, nil
}

var unsafeRun = regexp.MustCompile(`[^a-z0-9_]+`)

// safeName names a repository after its main worktree.
func safeName(commonDir string) string {
	const maxName = 40
	folder := filepath.Base(strings.TrimSuffix(commonDir, ".git"))
	name := strings.Trim(unsafeRun.ReplaceAllString(strings.ToLower(folder), "-"), "-_")
	if name == "" {
		return "repository"
	}
	return strings.TrimRight(name[:min(len(name), maxName)], "-_")
}
