package provenance

import (
	"bytes"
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
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// Branches knows the work that a checkout has brought before the user approved it. That stays an agent's, on its branch
// and in every commit on top of it, until the user merges it into a branch that they had before.
type Branches struct {
	Repo *workspace.Repository
	// State is forge's state folder, which holds a file for each branch.
	State string
}

type agentsBranch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// Earlier are the branches that the repository had when this one was made.
	Earlier []string `json:"earlier"`
}

func (b Branches) folder() string {
	return filepath.Join(b.State, "checked-out", "branches", b.Repo.Slug)
}

func (b Branches) file(name string) string {
	return filepath.Join(b.folder(), fmt.Sprintf("%x.json", sha256.Sum256([]byte(name))))
}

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
	branch := agentsBranch{Name: name, Commit: commit}
	if branch.Earlier, err = b.names(ctx); err != nil {
		return err
	}
	for _, other := range append(known, branch) {
		branch.Earlier = slices.DeleteFunc(branch.Earlier, func(name string) bool { return name == other.Name })
	}
	for _, other := range known {
		switch {
		case approved && (other.Commit == commit || other.Name == name):
			err = errors.Join(err, os.RemoveAll(b.file(other.Name)))
		case other.Commit == commit:
			branch.Earlier = other.Earlier
		}
	}
	if !approved {
		content, _ := json.Marshal(branch)
		err = privatefile.Write(b.file(name), bytes.NewReader(content))
	}
	if err != nil {
		return problem.Wrap(err, "cannot note that "+name+" is an agent's work", "Check that "+b.State+" can be written, then try again.")
	}
	return nil
}

// Current returns the agent's branch that the worktree is on or stands on, and otherwise "".
func (b Branches) Current(ctx context.Context) (string, error) {
	known, err := b.list()
	if err != nil || len(known) == 0 || b.Repo.Head == "" {
		return "", err
	}
	args := []string{"rev-list", "--ignore-missing", "^" + b.Repo.Head}
	for _, branch := range known {
		args = append(args, branch.Commit)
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
		if branch.Name != current && strings.Contains(elsewhere, branch.Commit) {
			continue
		}
		holders, err := b.names(ctx, "--contains", branch.Commit)
		isGone := git.Exited(err, 129) // A rebase has replaced the commit, or its branch was deleted.
		if err != nil && !isGone {
			return "", err
		}
		isMerged := slices.ContainsFunc(holders, func(name string) bool { return slices.Contains(branch.Earlier, name) })
		if !isMerged && (!isGone || branch.Name == current) {
			return branch.Name, nil
		}
		if err := os.RemoveAll(b.file(branch.Name)); err != nil {
			return "", err
		}
	}
	return "", nil
}
