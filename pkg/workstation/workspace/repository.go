// Package workspace reads the user's repository with real git. It writes there only what the user asks for.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// ErrNotRepository means that a folder is in no git repository.
var ErrNotRepository = errors.New("not a git repository")

// Repository is the user's repository, as seen from one of its worktrees.
type Repository struct {
	// Git runs in Root, the top of the worktree.
	Git  git.Runner
	Root string
	// Subfolder is where it was opened, below Root.
	Subfolder string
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
	repo := &Repository{Git: git.Runner{Dir: root}, Root: root, CommonDir: common, Head: head, Name: SafeName(common)}
	if below, inside := repo.relative(dir); inside && below != "." {
		repo.Subfolder = below
	}
	return repo, nil
}

// relative returns a folder's path from the top of the worktree, however links lead to it.
func (r *Repository) relative(dir string) (below string, inside bool) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	below, err := filepath.Rel(r.Root, dir)
	return below, err == nil && filepath.IsLocal(below)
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

type layout struct {
	shallow bool
	gitDir  string
}

// readLayout refuses a repository that the forge could not hold.
func readLayout(ctx context.Context, repo git.Runner) (layout, error) {
	answer, err := repo.Output(ctx, "rev-parse", "--show-object-format", "--is-shallow-repository", "--absolute-git-dir")
	if err != nil {
		return layout{}, err
	}
	// The path is last because it may hold a newline.
	format, rest, _ := strings.Cut(answer, "\n")
	shallow, gitDir, _ := strings.Cut(rest, "\n")
	if format != "sha1" {
		return layout{}, problem.New("this repository uses SHA-256 object ids, and forge works only with SHA-1",
			"Copy it to a new repository with `git fast-export --all` and `git fast-import`, and run forge there.")
	}
	return layout{shallow == "true", gitDir}, nil
}

// checkFinished refuses conflicts, which no tree can hold.
func (s *Snapshot) checkFinished(layout layout, status worktree.Status) error {
	var conflicts []string
	for _, change := range status.Changes {
		if change.Conflict {
			conflicts = append(conflicts, change.Path)
		}
	}
	switch operation := worktree.Unfinished(layout.gitDir); {
	case len(conflicts) > 0 && operation != "":
		return problem.New(fmt.Sprintf("an unfinished `git %s` has conflicts in %s", operation, nameSome(conflicts)),
			fmt.Sprintf("Resolve them and run `git %s --continue`, or run `git %[1]s --abort`.", operation))
	case len(conflicts) > 0:
		return problem.New("there are unresolved conflicts in "+nameSome(conflicts), "Resolve them, then `git add` each file.")
	case operation != "":
		s.Notices = append(s.Notices, fmt.Sprintf("a `git %s` is unfinished; the session starts from HEAD and cannot continue it", operation))
	}
	return nil
}
