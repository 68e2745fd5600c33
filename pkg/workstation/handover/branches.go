package handover

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/config/privatefile"
	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/workspace"
)

// Branches remembers which branches of the user's a checkout has made, so that a sync knows where their commits go.
type Branches struct {
	Repo *workspace.Repository
	// State is forge's state folder.
	State string
}

// Branch is one that a checkout has made.
type Branch struct {
	Name    string `json:"name"`
	Session string `json:"session"`
	// Pull is the PR's ID, or 0 for the checkout of a session.
	Pull int64 `json:"pull"`
	// Since is the commit that it was made at, or last synced at.
	Since string `json:"since"`
}

func (b Branches) folder() string { return filepath.Join(b.State, "checked-out", "pulls", b.Repo.Slug) }

func (b Branches) file(name string) string {
	return filepath.Join(b.folder(), fmt.Sprintf("%x.json", sha256.Sum256([]byte(name))))
}

// Record notes a branch, or its new state.
func (b Branches) Record(branch Branch) error {
	if err := privatefile.WriteJSON(b.file(branch.Name), branch); err != nil {
		return problem.Wrap(err, "cannot note where "+branch.Name+" came from", "Check that "+b.State+" can be written, then try again.")
	}
	return nil
}

func (b Branches) read(file string) (branch Branch, err error) {
	content, err := os.ReadFile(file) // #nosec G304 -- forge's own
	if errors.Is(err, fs.ErrNotExist) {
		return branch, nil
	}
	if err := cmp.Or(err, json.Unmarshal(content, &branch)); err != nil {
		return branch, problem.Wrap(err, "cannot read which branches `forge checkout` has made", "Delete "+file+".")
	}
	return branch, nil
}

// Current returns the worktree's branch, which has no Name unless a checkout made it.
func (b Branches) Current(ctx context.Context) (Branch, error) {
	name, err := b.Repo.Git.Output(ctx, "branch", "--show-current")
	if err != nil || name == "" {
		return Branch{}, err
	}
	branch, err := b.read(b.file(name))
	if err != nil || branch.Name == "" || !b.isSame(ctx, branch) {
		return Branch{}, err
	}
	return branch, nil
}

// isSame tells a branch that was rewritten from one that was deleted, and whose name was used again.
func (b Branches) isSame(ctx context.Context, branch Branch) bool {
	ref := gitwire.BranchPrefix + branch.Name
	if b.Repo.Descends(ctx, ref, branch.Since) {
		return true
	}
	earlier, _ := b.Repo.Git.Output(ctx, "rev-list", "--walk-reflogs", ref, "--")
	return slices.Contains(git.Lines(earlier), branch.Since)
}

// ofSession returns the branches that were made of a session's work.
func ofSession(all []Branch, session string) []Branch {
	return slices.DeleteFunc(slices.Clone(all), func(branch Branch) bool { return branch.Session != session })
}

func (b Branches) all() (found []Branch, err error) {
	files, _ := fs.Glob(os.DirFS(b.folder()), "*.json")
	for _, file := range files {
		branch, err := b.read(filepath.Join(b.folder(), file))
		if err != nil {
			return nil, err
		}
		if branch.Name != "" {
			found = append(found, branch)
		}
	}
	return found, nil
}

func sinces(branches []Branch) (commits []string) {
	for _, branch := range branches {
		commits = append(commits, branch.Since)
	}
	return commits
}

// Unsynced has a line for each branch with commits of the user's that a session has not been given.
func (b Branches) Unsynced(ctx context.Context, session string) (lines []string, err error) {
	all, err := b.all()
	branches := ofSession(all, session)
	for _, branch := range branches {
		args := []string{"rev-list", "--ignore-missing", "--max-count=1", "--format=%h %s", gitwire.BranchPrefix + branch.Name, "--not"}
		newest, _ := b.Repo.Git.Output(ctx, slices.Concat(args, sinces(branches), []string{"--"})...)
		if _, newest, found := strings.Cut(newest, "\n"); found && b.isSame(ctx, branch) {
			lines = append(lines, fmt.Sprintf("the agent lacks your commits on %s, up to %.80s\n`forge sync` on that branch adds them to its PR",
				branch.Name, ui.Line(newest)))
		}
	}
	return lines, err
}
