// Package workspace reads the user's repository with real git. It writes there only what the user asks for.
package workspace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"forge/pkg/git"
	"forge/pkg/text/problem"
)

// ErrNotRepository means that a folder is in no git repository.
var ErrNotRepository = errors.New("not a git repository")

// Repository is the user's repository, as seen from one of its worktrees.
type Repository struct {
	// Git runs in Root, the top of the worktree.
	Git  git.Runner
	Root string
	// CommonDir is git's own folder, without symlinks. Linked worktrees share it.
	CommonDir string
	// Head is the worktree's commit when it was opened, or empty on a branch that has none.
	Head string
	// Name is the main worktree's, made safe for a path and a URL.
	Name string
	// Slug names the repository in the forge and in the settings. Open leaves it empty, and package identity finds it.
	Slug string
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
	both, err := here.Output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir",
		"--verify", "--quiet", "HEAD")
	var head string
	if last := strings.LastIndexByte(both, '\n'); err == nil && last >= 0 {
		both, head = both[:last], both[last+1:]
	} else if git.Exited(err, 1) {
		err = nil // The branch has no commit.
	}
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
	return &Repository{Git: git.Runner{Dir: root}, Root: root, CommonDir: common, Head: head, Name: SafeName(common)}, nil
}

var unsafeRun = regexp.MustCompile(`[^a-z0-9_]+`)

// SafeName names a repository after its main worktree.
func SafeName(commonDir string) string {
	const maxName = 40
	folder := filepath.Base(strings.TrimSuffix(commonDir, ".git"))
	name := strings.Trim(unsafeRun.ReplaceAllString(strings.ToLower(folder), "-"), "-_")
	if name == "" {
		return "repository"
	}
	return strings.TrimRight(name[:min(len(name), maxName)], "-_")
}
