package unpack

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
)

// The stream of copies is a line of JSON with the paths that git ignores, and then a tar of all that is at or below them.

// Paths are files and folders of a checkout.
type Paths []string

// Cover reports whether name is one of the paths, or lies below one.
func (p Paths) Cover(name string) bool {
	return slices.ContainsFunc(p, func(root string) bool {
		rest, found := strings.CutPrefix(name, root)
		return root == "." || (found && (rest == "" || rest[0] == '/'))
	})
}

// Ignored returns those of names that git ignores, and does not track.
func Ignored(ctx context.Context, repo git.Runner, names []string) (ignored []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	// The dot keeps a name that begins with a colon from being read as magic.
	listed, err := repo.Feed(ctx, "./"+strings.Join(names, "\x00./")+"\x00", "check-ignore", "-z", "--stdin")
	if git.Exited(err, 1) {
		return nil, nil
	}
	for name := range strings.FieldsFuncSeq(listed, func(r rune) bool { return r == 0 }) {
		ignored = append(ignored, strings.TrimPrefix(name, "./"))
	}
	return ignored, err
}

// WalkCopies visits the folders, files and links at or below roots. Of links, it follows only a root that the user
// has named, and that leads to a file.
func WalkCopies(top string, roots, named []string, visit func(name, file string, info fs.FileInfo) error) error {
	for _, root := range roots {
		start := filepath.Join(top, root)
		if info, err := os.Stat(start); err == nil && info.Mode().IsRegular() && slices.Contains(named, root) {
			if err := visit(root, start, info); err != nil {
				return err
			}
			continue
		}
		err := filepath.Walk(start, func(file string, info fs.FileInfo, err error) error {
			if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				return err
			}
			return visit(root+strings.TrimPrefix(file, start), file, info)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteCopies writes the stream of the copies at roots, below top. WalkCopies explains named.
func WriteCopies(w io.Writer, top string, roots, named []string) error {
	buffered := bufio.NewWriterSize(w, 60<<10)
	if err := json.NewEncoder(buffered).Encode(roots); err != nil {
		return err
	}
	archive := tar.NewWriter(buffered)
	err := WalkCopies(top, roots, named, func(name, file string, info fs.FileInfo) error {
		target, _ := os.Readlink(file)
		header, err := tar.FileInfoHeader(info, target)
		if err != nil {
			return err
		}
		header.Name, header.Uname, header.Gname = name, "", ""
		if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
			return err
		}
		opened, err := os.Open(file) //nolint:gosec // the user asked for it
		if err != nil {
			return err
		}
		_, err = io.CopyN(archive, opened, header.Size)
		return errors.Join(err, opened.Close())
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// Copies puts the files of a stream in a checkout, and keeps them out of its commits.
// It leaves out, and returns, the paths that git would not ignore there.
func Copies(ctx context.Context, dir string, stream io.Reader) (left []string, err error) {
	buffered := bufio.NewReader(stream)
	line, err := buffered.ReadBytes('\n')
	if err != nil {
		return nil, cutShort(err)
	}
	var roots []string
	if err := json.Unmarshal(line, &roots); err != nil {
		return nil, err
	}
	checkout, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = checkout.Close() }()
	taken, err := exclude(ctx, git.Runner{Dir: dir}, filepath.Join(dir, ".git/info/exclude"), roots)
	if err == nil {
		err = noteCopied(dir, taken)
	}
	if err != nil {
		return nil, err
	}
	left = Without(roots, taken)
	for archive := tar.NewReader(buffered); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err == nil && !Paths(left).Cover(header.Name) {
			err = extract(checkout, header, archive)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, buffered)
	}
	return left, err
}

// exclude has git ignore roots, whatever the commit's .gitignore says of them, and returns those that it then does.
// It never hides a file that the worktree has already. rules is the repository's info/exclude.
func exclude(ctx context.Context, repo git.Runner, rules string, roots []string) ([]string, error) {
	ignored, err := Ignored(ctx, repo, roots)
	if err != nil {
		return nil, err
	}
	absent := slices.DeleteFunc(Without(roots, ignored), func(root string) bool {
		_, err := os.Lstat(filepath.Join(repo.Dir, root))
		return err == nil
	})
	wanted := slices.Concat(ignored, absent)
	if err := addRules(rules, wanted); err != nil {
		return nil, err
	}
	// A .gitignore outranks that file.
	return Ignored(ctx, repo, wanted)
}

// addRules gives an info/exclude the rules for names that it lacks.
func addRules(file string, names []string) error {
	var rules []string
	for _, name := range names {
		rules = append(rules, IgnoreRule(name))
	}
	patterns, _ := os.ReadFile(file) //nolint:gosec // the guest reads as the agent does
	for _, rule := range Without(rules, strings.Split(string(patterns), "\n")) {
		patterns = append(patterns, "\n"+rule+"\n"...)
	}
	return git.WriteFile(filepath.Dir(file), filepath.Base(file), string(patterns))
}

// noteCopied adds to what Copied returns.
func noteCopied(checkout string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	earlier := Copied(checkout)
	encoded, _ := json.Marshal(append(Without(names, earlier), earlier...))
	return os.WriteFile(copiedFile(checkout), encoded, 0o600)
}

var ruleEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// IgnoreRule returns the line that has git ignore one path, from the top of the checkout.
func IgnoreRule(name string) string { return "/" + ruleEscaper.Replace(name) }

// Without returns the names that are not among others.
func Without(names, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}

func extract(checkout *os.Root, header *tar.Header, content io.Reader) error {
	name, mode := header.Name, header.FileInfo().Mode().Perm()
	if header.Typeflag == tar.TypeDir {
		return checkout.MkdirAll(name, mode|0o700)
	}
	if err := errors.Join(checkout.MkdirAll(path.Dir(name), 0o755), checkout.RemoveAll(name)); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return checkout.Symlink(header.Linkname, name)
	}
	file, err := checkout.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), checkout.Chtimes(name, header.ModTime, header.ModTime))
}

// copiedFile is beside the checkout, so it outlasts the loss of .git and of .gitignore.
func copiedFile(dir string) string {
	dir, _ = filepath.Abs(dir)
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".forge-copied")
}

// Copied returns the paths that have been copied into a checkout. forge adds none of them to a commit.
// One that is in a worktree outside the checkout begins with "..".
func Copied(dir string) (paths Paths) {
	encoded, _ := os.ReadFile(copiedFile(dir))
	_ = json.Unmarshal(encoded, &paths)
	return paths
}
