package compose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/text/usertext"
)

var (
	errOutside   = errors.New("it is outside the repository")
	errUntracked = errors.New("git does not track it")
)

// tracked is the package's only way to the host's files. An ignored one may hold a secret, so it has only those in git's index.
type tracked struct {
	// top is the worktree's, without links.
	top string
	// paths are sorted.
	paths []string
	// private are the files whose changes git is told to overlook, which is how people keep a password in a tracked one.
	private map[string]bool
	// opened are the paths that text has read, and the links that led there.
	opened []string
}

func listTracked(ctx context.Context, repo git.Runner) (*tracked, error) {
	top, err := filepath.EvalSymlinks(repo.Dir)
	if err != nil {
		return nil, err
	}
	listing, err := repo.Output(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return nil, err
	}
	t := &tracked{top: top, private: map[string]bool{}}
	for entry := range strings.SplitSeq(listing, "\x00") {
		tag, file, _ := strings.Cut(entry, " ")
		t.paths = append(t.paths, file)
		if tag != "H" && tag != "M" {
			t.private[file] = true
		}
	}
	slices.Sort(t.paths)
	return t, nil
}

// join gives a path of a Compose file in dir from the top of the repository. A path that starts elsewhere stays as it is.
func join(dir, file string) string {
	if startsElsewhere(file) {
		return file
	}
	return path.Join(dir, file)
}

// startsElsewhere covers the host's root, a home folder, a drive and a URL.
func startsElsewhere(file string) bool {
	first, _, _ := strings.Cut(file, "/")
	return path.IsAbs(file) || strings.HasPrefix(file, "~") || strings.Contains(first, ":")
}

// find follows links to a tracked file, or to a folder that has one.
func (t *tracked) find(file string) (found string, isDir bool, err error) {
	if startsElsewhere(file) || !filepath.IsLocal(file) {
		return "", false, errOutside
	}
	found = file
	if target, err := filepath.EvalSymlinks(filepath.Join(t.top, file)); err == nil {
		if found, _ = filepath.Rel(t.top, target); !filepath.IsLocal(found) {
			return "", false, errOutside
		}
	} else if !t.private[file] { // A sparse checkout lacks files that a sandbox has.
		return "", false, errUntracked
	}
	if t.holdsFiles(found) {
		return found, true, nil
	}
	if _, isTracked := slices.BinarySearch(t.paths, found); !isTracked {
		return "", false, errUntracked
	}
	return found, t.isDir(found), nil // A submodule is one entry.
}

// holdsFiles does not count those that only keep an empty folder in git.
func (t *tracked) holdsFiles(folder string) bool {
	first, _ := slices.BinarySearch(t.paths, folder+"/")
	for _, file := range t.paths[first:] {
		if !strings.HasPrefix(file, folder+"/") {
			break
		}
		if !slices.Contains([]string{".gitkeep", ".keep", ".gitignore"}, path.Base(file)) {
			return true
		}
	}
	return folder == "."
}

func (t *tracked) isDir(file string) bool {
	info, err := os.Stat(filepath.Join(t.top, file))
	return err == nil && info.IsDir()
}

func (t *tracked) exists(file string) bool {
	_, err := os.Lstat(filepath.Join(t.top, file))
	return err == nil
}

func (t *tracked) text(file string) (string, error) {
	found, _, err := t.find(file)
	if err != nil {
		return "", err
	}
	if t.private[found] {
		return "", fmt.Errorf("%w now: it is marked skip-worktree or assume-unchanged", errUntracked)
	}
	t.opened = append(t.opened, file, found)
	if info, err := os.Lstat(filepath.Join(t.top, found)); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a plain file")
	}
	opened, err := os.OpenInRoot(t.top, found)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	content, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxFileSize {
		return "", fmt.Errorf("it is larger than %d KiB", maxFileSize>>10)
	}
	return usertext.Decode(content)
}

// isLeftOut reports whether a file is not for forge to read, which is no fault of the Compose file's.
func isLeftOut(err error) bool { return errors.Is(err, errOutside) || errors.Is(err, errUntracked) }
