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
	"sync"

	"forge/pkg/git"
	"forge/pkg/text/usertext"
)

var (
	errOutside      = errors.New("it is outside the repository")
	errUntracked    = errors.New("git does not track it")
	errFiltered     = errors.New("git stores it through a filter, which may encrypt it")
	errUncommitted  = errors.New("it is not committed")
	errTooManyFiles = errors.New("the services take too many files")
	errFileTooLarge = fmt.Errorf("it is larger than %d KiB", maxFileSize>>10)
)

// tracked is the package's only way to the host's files. An ignored one may hold a secret, so it has only those in git's index, or in the last commit.
type tracked struct {
	// top is the worktree's, without links.
	top string
	// paths are sorted.
	paths []string
	// modes are those of the last commit's paths. It is nil if the files are the worktree's.
	modes map[string]string
	// private are the files whose changes git is told to overlook, which is how people keep a password in a tracked one.
	private map[string]bool
	// opened are the paths that text has read, and the links that led there.
	opened []string
	git    func(args ...string) (string, error)
	// isSecret judges a KEY=VALUE of an uncommitted edit.
	isSecret func(variable string) bool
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
	t := &tracked{top: top, private: map[string]bool{}, git: askingOnce(ctx, repo)}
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

// askingOnce bounds the processes that a Compose file can have started.
func askingOnce(ctx context.Context, repo git.Runner) func(args ...string) (string, error) {
	answers := map[string]func() (string, error){}
	return func(args ...string) (string, error) {
		key := strings.Join(args, " ")
		if answers[key] == nil {
			if len(answers) == maxQuestions {
				return "", errTooManyFiles
			}
			answers[key] = sync.OnceValues(func() (string, error) {
				var output answer
				err := repo.Stream(ctx, nil, &output, args...)
				if len(output) > maxFileSize {
					return "", errFileTooLarge
				}
				return string(output), err
			})
		}
		return answers[key]()
	}
}

// answer ends a git that prints more than a file may have.
type answer []byte

func (a *answer) Write(p []byte) (int, error) {
	if *a = append(*a, p...); len(*a) > maxFileSize {
		return 0, errFileTooLarge
	}
	return len(p), nil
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
	if t.modes != nil {
		return t.findInCommit(file)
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

// first returns the first of some paths that is there, or "". One that the commit lacks comes last, so as to be named.
func (t *tracked) first(paths []string) string {
	for _, has := range []func(string) bool{func(file string) bool { return t.modes[file] != "" }, t.exists} {
		if i := slices.IndexFunc(paths, has); i >= 0 {
			return paths[i]
		}
	}
	return ""
}

func (t *tracked) text(file string) (string, error) {
	found, isDir, err := t.find(file)
	if err != nil {
		return "", err
	}
	if t.private[found] {
		return "", fmt.Errorf("%w now: it is marked skip-worktree or assume-unchanged", errUntracked)
	}
	// Under git-crypt, the worktree has the secrets that a sandbox gets only encrypted.
	if answer, err := t.git("check-attr", "-z", "filter", "--", found); err != nil {
		return "", err
	} else if !strings.HasSuffix(answer, "\x00unspecified\x00") && !strings.HasSuffix(answer, "\x00unset\x00") {
		return "", errFiltered
	}
	t.opened = append(t.opened, file, found)
	if t.modes != nil && !isDir {
		return t.inHead(file)
	}
	if info, err := os.Lstat(filepath.Join(t.top, found)); isDir || err != nil || !info.Mode().IsRegular() {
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
		return "", errFileTooLarge
	}
	return usertext.Decode(content)
}

// inHead returns what the last commit has in place of a file that text has read.
func (t *tracked) inHead(file string) (string, error) {
	found, _, _ := t.find(file)
	blob, err := t.git("cat-file", "blob", "HEAD:"+found)
	if errors.Is(err, errTooManyFiles) || errors.Is(err, errFileTooLarge) {
		return "", err
	} else if err != nil {
		return "", errUncommitted
	}
	return usertext.Decode([]byte(blob))
}

// committed is text as the last commit has it. People put their real keys in a tracked file, and never commit them.
func (r *reader) committed(file string) (string, error) {
	own, err := r.files.text(file)
	if err != nil {
		return "", err
	}
	text, err := r.files.inHead(file)
	if err == nil && !slices.Equal(strings.Fields(text), strings.Fields(own)) {
		r.leaveOut("your uncommitted changes to %.200s", file)
	}
	return text, err
}

// isLeftOut reports whether a file is not for forge to read, which is no fault of the Compose file's.
func isLeftOut(err error) bool {
	return errors.Is(err, errOutside) || errors.Is(err, errUntracked) || errors.Is(err, errFiltered) || errors.Is(err, errUncommitted)
}
