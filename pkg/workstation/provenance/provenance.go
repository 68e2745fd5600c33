// Package provenance tells what was committed in a sandbox from what the user committed.
//
// The two have one author, and a checkout and a merge put both on the user's branch. They must be told apart all the same,
// because in a sandbox no filter runs, and a number is the forge's.
package provenance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/inspect"
	"forge/pkg/git/lfs"
	"forge/pkg/text/issueref"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// Tracker answers for one repository of the user's.
type Tracker struct {
	Scratch *workspace.Scratch
	// State is forge's state folder. It holds an empty file for each closing message, unfiltered blob and git-lfs pointer
	// that a checkout has brought. These are known by their content, which a rebase keeps.
	State string
}

// Findings is what commits hold that must not reach GitHub as it is.
type Findings struct {
	// Closing are the commits that got a closing keyword in a sandbox.
	Closing []inspect.Commit
	// Unfiltered are the files that a sandbox committed at a path with a filter.
	Unfiltered []filter.File

	// others are the files that the user committed.
	others  []filter.File
	drivers filter.Drivers
}

// MayFind reports whether Find can find anything in commits. If not, it does not matter whose they are.
func (t Tracker) MayFind(ctx context.Context, commits []inspect.Commit) (bool, error) {
	if len(commits) == 0 {
		return false, nil
	}
	drivers, err := t.Scratch.Filters(ctx)
	closes := func(commit inspect.Commit) bool { return len(issueref.Phrases(commit.Message)) > 0 }
	return len(drivers) > 0 || slices.ContainsFunc(commits, closes), err
}

// Find examines commits, which come parents first. proposed says, of those whose origin is known, whether they are an agent's.
// base, if it is not empty, is the commit that they are meant for.
func (t Tracker) Find(ctx context.Context, commits []inspect.Commit, proposed map[string]bool, base string) (Findings, error) {
	var found Findings
	if len(commits) == 0 {
		return found, nil
	}
	foreign, err := t.foreign(ctx, commits[len(commits)-1].ID)
	if err != nil {
		return found, err
	}
	var ids []string
	for _, commit := range commits {
		ids = append(ids, commit.ID)
		if agents, known := proposed[commit.ID]; known {
			foreign[commit.ID] = agents
		}
		if len(issueref.Phrases(commit.Message)) == 0 {
			continue
		}
		key, err := t.messageKey(ctx, commit)
		if err != nil {
			return found, err
		}
		if foreign[commit.ID] || t.recorded(key) {
			found.Closing = append(found.Closing, commit)
		}
	}
	if found.drivers, err = t.Scratch.Filters(ctx); err != nil || len(found.drivers) == 0 {
		return found, err
	}
	err = t.findFiles(ctx, &found, ids, foreign, base)
	return found, err
}

func (t Tracker) findFiles(ctx context.Context, found *Findings, ids []string, foreign map[string]bool, base string) error {
	files, err := filter.Written(ctx, t.Scratch.Transport, ids)
	if err != nil {
		return err
	}
	var agents []filter.File
	holdsOne := map[string]bool{}
	for _, file := range files {
		if foreign[file.Commit] || t.recorded(file.Blob) {
			agents = append(agents, file)
			holdsOne[file.Commit] = true
		} else {
			found.others = append(found.others, file)
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !foreign[id] && !holdsOne[id] })
	attributes := filter.Attributes{Git: t.Scratch.Transport, Drivers: found.drivers.Names()}
	if found.Unfiltered, err = attributes.Skipped(ctx, agents, ids, filter.Worktree, base); err != nil {
		return err
	}
	// A sandbox does make git-lfs pointers.
	pointers, err := lfs.Among(ctx, t.Scratch.Transport, found.Unfiltered)
	filtered := map[filter.File]bool{}
	for _, pointer := range pointers {
		filtered[pointer.File] = found.drivers[pointer.Driver].IsLFS()
	}
	found.Unfiltered = slices.DeleteFunc(found.Unfiltered, func(file filter.File) bool { return filtered[file] })
	return err
}

// foreign returns the commits of tip's history that no ref or reflog of the user's reaches.
func (t Tracker) foreign(ctx context.Context, tip string) (map[string]bool, error) {
	listed, err := t.Scratch.Transport.Output(ctx, "rev-list", "--ignore-missing", tip, "--not", "--all", "--reflog", "--")
	foreign := map[string]bool{}
	for _, id := range git.Lines(listed) {
		foreign[id] = true
	}
	return foreign, err
}

// messageKey includes the author's date, so that the same words are the user's own in a commit of their own.
func (t Tracker) messageKey(ctx context.Context, commit inspect.Commit) (string, error) {
	raw, err := t.Scratch.Git.Output(ctx, "cat-file", "commit", commit.ID)
	_, rest, _ := strings.Cut(raw, "\nauthor ")
	author, _, _ := strings.Cut(rest, "\n")
	phrases := strings.Join(issueref.Phrases(commit.Message), "\n")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(author+"\n"+phrases))), err
}

func (t Tracker) folder() string { return filepath.Join(t.State, "checked-out") }

func (t Tracker) recorded(key string) bool {
	_, err := os.Lstat(filepath.Join(t.folder(), key))
	return err == nil
}

// Record notes what tip's history would bring into the user's repository. It must be called before a ref there reaches tip.
func (t Tracker) Record(ctx context.Context, tip string) error {
	keys, err := t.newKeys(ctx, tip)
	if err != nil {
		return err
	}
	return t.record(keys...)
}

func (t Tracker) record(keys ...string) (err error) {
	for _, key := range keys {
		err = cmp.Or(err, os.MkdirAll(t.folder(), 0o700), os.WriteFile(filepath.Join(t.folder(), key), nil, 0o600))
	}
	if err != nil {
		return problem.Wrap(err, "cannot note which commits are an agent's", "Check that "+t.State+" can be written, then try again.")
	}
	return nil
}

func (t Tracker) newKeys(ctx context.Context, tip string) ([]string, error) {
	known, err := t.Scratch.Transport.Output(ctx, "rev-parse", "--all")
	if err != nil {
		return nil, err
	}
	commits, err := inspect.Commits(ctx, t.Scratch.Git, tip, git.Lines(known))
	if err != nil {
		return nil, err
	}
	found, err := t.Find(ctx, commits, nil, "")
	if err != nil {
		return nil, err
	}
	pointers, err := t.Pointers(ctx, commits)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, file := range pointers {
		keys = append(keys, file.OID)
	}
	for _, commit := range found.Closing {
		key, err := t.messageKey(ctx, commit)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	for _, file := range found.Unfiltered {
		if !t.isUsersEdit(ctx, found.drivers, file) {
			keys = append(keys, file.Blob)
		}
	}
	return keys, nil
}
