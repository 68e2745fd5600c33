// Package setup collects what a set-up has left in a home folder, and puts a copy of that in another.
package setup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/pattern"
)

// ownFolder holds what forge writes anew for each run, so no result has it.
const ownFolder = ".forge"

// Home is a sandbox's home folder. guestapi explains its methods.
type Home struct {
	Dir string

	mu       sync.Mutex
	staged   string
	unpacked unpacked
	// surveyed has the paths of the inputs, by their digest.
	surveyed map[string][]string
	// marked has the paths that were there before the set-up, and edited the tracked files that differed from the index.
	marked map[string]bool
	edited []string
}

// Survey implements guestapi.Survey.
func (h *Home) Survey(ctx context.Context, request guestapi.SurveyRequest) (guestapi.Inputs, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	hash, isInput := sha256.New(), pattern.PathEnds(request.Patterns)
	var paths []string
	err := worktree.Records(ctx, git.Runner{Dir: request.Dir}, func(entry string) error {
		about, name, _ := strings.Cut(entry, "\t")
		if strings.HasPrefix(about, worktree.Gitlink) {
			// A submodule may have manifests of its own, and the checkout may have come without it.
			_, absent := os.Lstat(filepath.Join(request.Dir, name, ".git"))
			_, _ = fmt.Fprintf(hash, "%s %t\x00", entry, absent == nil)
		} else if isInput(name) || slices.Contains(request.Paths, name) {
			_, _ = io.WriteString(hash, entry+"\x00")
			paths = append(paths, name)
		}
		return nil
	}, "ls-tree", "-r", "-z", "--end-of-options", request.Tree)
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	if h.surveyed == nil {
		h.surveyed = map[string][]string{}
	}
	h.surveyed[digest] = paths
	return guestapi.Inputs{Digest: digest, Staged: h.staged}, err
}

// Mark implements guestapi.Mark.
func (h *Home) Mark(ctx context.Context, checkout string) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.marked = map[string]bool{}
	if h.edited, err = editedFiles(ctx, checkout); err != nil {
		return err
	}
	return h.walk(func(name string, _ fs.DirEntry) error {
		h.marked[name] = true
		return nil
	})
}

// Collect implements guestapi.Collect.
func (h *Home) Collect(ctx context.Context, checkout string, w io.Writer) ([]string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edited, err := editedFiles(ctx, checkout)
	if err != nil {
		return nil, err
	}
	edited = slices.DeleteFunc(edited, func(name string) bool { return slices.Contains(h.edited, name) })
	archive, err := newPacker(h.Dir, w)
	if err != nil {
		return nil, err
	}
	err = h.walk(func(name string, entry fs.DirEntry) error {
		if h.marked[name] {
			return nil
		}
		return archive.add(name, entry)
	})
	if err != nil {
		return nil, err
	}
	return edited[:min(len(edited), 5)], archive.close()
}

func editedFiles(ctx context.Context, checkout string) (names []string, err error) {
	err = worktree.Records(ctx, git.Runner{Dir: checkout}, func(name string) error {
		names = append(names, name)
		return nil
	}, "ls-files", "--modified", "-z")
	return names, err
}

// walk visits what is below the home folder, but for forge's own files and the insides of the repositories that came
// with the checkout. A repository that the set-up has cloned is part of its result.
func (h *Home) walk(visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(h.Dir, func(file string, entry fs.DirEntry, err error) error {
		name, isBelow := strings.CutPrefix(file, h.Dir+"/")
		if err != nil || !isBelow {
			return err
		}
		if name != ownFolder {
			err = visit(name, entry)
		}
		if err == nil && entry.IsDir() && (name == ownFolder || (entry.Name() == ".git" && h.marked[name])) {
			return fs.SkipDir
		}
		return err
	})
}

func (h *Home) staging() string { return filepath.Join(h.Dir, ownFolder, "staged") }

// Stage implements guestapi.Stage.
func (h *Home) Stage(id string, archive io.Reader) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.unstage(); err != nil {
		return err
	}
	unpacked, err := extract(h.staging(), archive)
	if err != nil {
		return err
	}
	h.staged, h.unpacked = id, unpacked
	return nil
}

// Unstage removes a result that a spare was given and that the run has not placed. It may be of another branch.
func (h *Home) Unstage() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.unstage()
}

func (h *Home) unstage() error {
	h.staged = ""
	return os.RemoveAll(h.staging())
}
