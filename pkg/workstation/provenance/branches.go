package provenance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/config/privatefile"
	"forge/pkg/git"
	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// Branches knows the work that a checkout has brought before the user approved it. That stays an agent's, on its branch
// and wherever its commits or their copies are, until the user merges it into a branch that they had before.
type Branches struct {
	Repo *workspace.Repository
	// State is forge's state folder, which holds a file for each commit that a branch was made at.
	State string
}

type agentsBranch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// Brought has the marks of the commits that it has brought.
	Brought []string `json:"brought"`
	// Users are the revisions whose history is the user's: the branches that were there before, and what they have approved since.
	Users []string `json:"users"`
}

func (b Branches) folder() string {
	return filepath.Join(b.State, "checked-out", "branches", b.Repo.Slug)
}

func (b Branches) file(commit string) string { return filepath.Join(b.folder(), commit+".json") }

func (b Branches) list() (all []agentsBranch, err error) {
	files, _ := fs.Glob(os.DirFS(b.folder()), "*.json")
	for _, file := range files {
		var branch agentsBranch
		content, err := os.ReadFile(filepath.Join(b.folder(), file)) // #nosec G304 -- forge's own
		if errors.Is(err, fs.ErrNotExist) {
			continue // Another command has just removed it.
		}
		if err := cmp.Or(err, json.Unmarshal(content, &branch)); err != nil {
			return nil, problem.Wrap(err, "cannot read which branches are an agent's", "Delete "+filepath.Join(b.folder(), file)+".")
		}
		all = append(all, branch)
	}
	return all, nil
}

// marks has two lines for each commit that revisions select: its id, and what a rebase or a cherry-pick leaves as it is.
func (b Branches) marks(ctx context.Context, revisions ...string) ([]string, error) {
	args := []string{"rev-list", "--ignore-missing", "--max-count=10000", "--format=%at %ae %<(200,trunc)%s"}
	listed, err := b.Repo.Git.Output(ctx, slices.Concat(args, revisions, []string{"--"})...)
	marks := git.Lines(strings.ToValidUTF8(listed, "?"))
	for i, mark := range marks {
		marks[i] = strings.TrimSpace(mark)
	}
	return marks, err
}

// beyond returns the marks of what tips have, and others lack.
func (b Branches) beyond(ctx context.Context, tips, others []string) ([]string, error) {
	return b.marks(ctx, slices.Concat(tips, []string{"--not"}, others)...)
}

// isUsers reports whether all of a branch has been merged or approved. One whose commit is gone may have been rebased.
func (b Branches) isUsers(ctx context.Context, branch agentsBranch) bool {
	left, err := b.beyond(ctx, []string{branch.Commit}, branch.Users)
	return err == nil && len(left) == 0 && b.Repo.Git.Run(ctx, "cat-file", "-e", branch.Commit) == nil
}

// Record notes a branch that a checkout has made, or has found at that commit.
func (b Branches) Record(ctx context.Context, name, commit string, approved bool) error {
	known, err := b.list()
	if err != nil {
		return err
	}
	branch, err := b.describe(ctx, name, commit)
	if err != nil {
		return err
	}
	var accepted []string
	if approved && len(known) > 0 {
		accepted, err = b.beyond(ctx, []string{commit}, usersOfAll(known))
	}
	for _, other := range known {
		branch.Users = slices.DeleteFunc(branch.Users, func(ref string) bool { return ref == "refs/heads/"+other.Name })
		switch {
		case other.Commit == commit:
			branch.Brought, branch.Users = other.Brought, other.Users
		case other.Name == name:
			other.Name = other.Commit // Its name is this branch's now, and other branches may still stand on it.
			err = errors.Join(err, b.write(other))
		}
		if approved && other.isAmong(accepted) {
			err = errors.Join(err, b.accept(ctx, other, commit, accepted))
		}
	}
	if !approved {
		err = errors.Join(err, b.write(branch))
	}
	if err != nil {
		return problem.Wrap(err, "cannot note that "+name+" is an agent's work", "Check that "+b.State+" can be written, then try again.")
	}
	return nil
}

// accept takes from a branch what it shares with an approved commit, which has these marks.
func (b Branches) accept(ctx context.Context, branch agentsBranch, commit string, marks []string) error {
	branch.Users = append(branch.Users, commit)
	branch.Brought = unpack.Without(branch.Brought, marks)
	if b.isUsers(ctx, branch) {
		return os.RemoveAll(b.file(branch.Commit))
	}
	return b.write(branch)
}

// usersOfAll returns the revisions that count as the user's for every branch.
func usersOfAll(branches []agentsBranch) []string {
	shared := slices.Clone(branches[0].Users)
	for _, branch := range branches {
		shared = slices.DeleteFunc(shared, func(ref string) bool { return !slices.Contains(branch.Users, ref) })
	}
	return shared
}

func (b Branches) describe(ctx context.Context, name, commit string) (agentsBranch, error) {
	brought, err := b.marks(ctx, commit, "--not", "HEAD", "--remotes", "--exclude="+name, "--branches")
	if err == nil && len(brought) == 0 {
		brought, err = b.marks(ctx, "--max-count=1", commit)
	}
	if err != nil {
		return agentsBranch{}, err
	}
	all, err := b.Repo.Git.Output(ctx, "for-each-ref", "--format=%(refname)", "refs/heads")
	earlier := slices.DeleteFunc(git.Lines(all), func(ref string) bool { return ref == "refs/heads/"+name })
	return agentsBranch{Name: name, Commit: commit, Brought: brought, Users: earlier}, err
}

func (b Branches) write(branch agentsBranch) error {
	return privatefile.WriteJSON(b.file(branch.Commit), branch)
}

// Current returns the agent's branch that the worktree is on or has commits of, and otherwise "".
func (b Branches) Current(ctx context.Context) (string, error) {
	known, err := b.list()
	if err != nil || len(known) == 0 || b.Repo.Head == "" {
		return "", err
	}
	current, err := b.Repo.Git.Output(ctx, "branch", "--show-current")
	if err != nil {
		return "", err
	}
	tips := []string{b.Repo.Head}
	if current == "" {
		tips = append(tips, "REBASE_HEAD") // A rebase that has stopped has that commit's changes in the worktree.
	}
	// Two listings rule out most branches, however many there are.
	always := usersOfAll(known)
	doubtful, err := b.beyond(ctx, tips, always)
	if err != nil {
		return "", err
	}
	var commits []string
	for _, branch := range known {
		commits = append(commits, branch.Commit)
	}
	unmerged, err := b.beyond(ctx, commits, always)
	if err != nil {
		return "", err
	}
	for _, branch := range known {
		mayBeHere := branch.Name == current || branch.isAmong(doubtful)
		// It is forgotten now, because the branch that it was merged into may be renamed.
		if (mayBeHere || !slices.Contains(unmerged, "commit "+branch.Commit)) && b.isUsers(ctx, branch) {
			if err := os.RemoveAll(b.file(branch.Commit)); err != nil {
				return "", err
			}
			continue
		}
		if !mayBeHere {
			continue
		}
		own, err := b.beyond(ctx, tips, branch.Users)
		if err != nil {
			return "", err
		}
		if branch.isAmong(own) || (branch.Name == current && len(own) > 0) {
			return branch.Name, nil
		}
	}
	return "", nil
}

func (a agentsBranch) isAmong(marks []string) bool {
	return len(unpack.Without(a.Brought, marks)) < len(a.Brought)
}
