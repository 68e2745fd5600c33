package provenance

import (
	"bytes"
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
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// Branches knows the work that a checkout has brought before the user approved it. That stays an agent's, on its branch
// and in every commit on top of it, until the user merges it into a branch that they had before.
type Branches struct {
	Repo *workspace.Repository
	// State is forge's state folder, which holds a file for each commit that a branch was made at.
	State string
}

type agentsBranch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// First is the oldest commit that it has brought.
	First string `json:"first"`
	// Earlier are the branches that the repository had when this one was made.
	Earlier []string `json:"earlier"`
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

func (b Branches) names(ctx context.Context, filter ...string) ([]string, error) {
	listed, err := b.Repo.Git.Output(ctx, slices.Concat([]string{"for-each-ref", "--format=%(refname:lstrip=2)"}, filter, []string{"refs/heads"})...)
	return git.Lines(listed), err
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
	for _, other := range known {
		branch.Earlier = slices.DeleteFunc(branch.Earlier, func(name string) bool { return name == other.Name })
		switch {
		case approved && b.Repo.Descends(ctx, commit, other.Commit):
			err = errors.Join(err, os.RemoveAll(b.file(other.Commit)))
		case other.Commit == commit:
			branch.First, branch.Earlier = other.First, other.Earlier
		case other.Name == name:
			other.Name = other.Commit // Its name is this branch's now, and other branches may still stand on it.
			err = errors.Join(err, b.write(other))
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

func (b Branches) describe(ctx context.Context, name, commit string) (agentsBranch, error) {
	brought, err := b.Repo.Git.Output(ctx, "rev-list", "--ignore-missing", "--topo-order", "--reverse", commit,
		"--not", "HEAD", "--remotes", "--exclude="+name, "--branches", "--")
	if err != nil {
		return agentsBranch{}, err
	}
	first, _, _ := strings.Cut(brought, "\n")
	all, err := b.names(ctx)
	earlier := slices.DeleteFunc(all, func(other string) bool { return other == name })
	return agentsBranch{Name: name, Commit: commit, First: cmp.Or(first, commit), Earlier: earlier}, err
}

func (b Branches) write(branch agentsBranch) error {
	content, err := json.Marshal(branch)
	if err != nil {
		return err
	}
	return privatefile.Write(b.file(branch.Commit), bytes.NewReader(content))
}

// Current returns the agent's branch that the worktree is on or stands on, and otherwise "".
func (b Branches) Current(ctx context.Context) (string, error) {
	known, err := b.list()
	if err != nil || len(known) == 0 || b.Repo.Head == "" {
		return "", err
	}
	args := []string{"rev-list", "--ignore-missing", "^" + b.Repo.Head}
	for _, branch := range known {
		args = append(args, branch.First)
	}
	elsewhere, err := b.Repo.Git.Output(ctx, append(args, "--")...)
	if err != nil {
		return "", err
	}
	current, err := b.Repo.Git.Output(ctx, "branch", "--show-current")
	if err != nil {
		return "", err
	}
	for _, branch := range known {
		if branch.Name != current && strings.Contains(elsewhere, branch.First) {
			continue
		}
		holders, err := b.names(ctx, "--contains", branch.Commit)
		// Git ends with 129 if the commit is gone, as after a rebase.
		if err != nil && !git.Exited(err, 129) {
			return "", err
		}
		isMerged := slices.ContainsFunc(holders, func(name string) bool { return slices.Contains(branch.Earlier, name) })
		if !isMerged && (branch.Name == current || b.Repo.Descends(ctx, b.Repo.Head, branch.First)) {
			return branch.Name, nil
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if err := os.RemoveAll(b.file(branch.Commit)); err != nil {
			return "", err
		}
	}
	return "", nil
}
