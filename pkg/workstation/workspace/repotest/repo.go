// Package repotest makes real repositories, and sandboxes of them, for tests.
package repotest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"pgregory.net/rapid"
)

// T is what testing.T and rapid.T share.
type T = rapid.TB

// Dir is a folder that a test works in.
type Dir struct {
	T    T
	Path string
}

// Sub makes a folder below d.
func (d Dir) Sub(name string) Dir {
	d.T.Helper()
	sub := Dir{d.T, filepath.Join(d.Path, name)}
	Check(d.T, os.MkdirAll(sub.Path, 0o750))
	return sub
}

// Repo makes a repository below d, whose one commit has a.txt, b.txt and dir/c.txt.
func (d Dir) Repo(name string) Dir {
	d.T.Helper()
	repo := d.Sub(name)
	repo.Fixture(firstCommit)
	return repo
}

const firstCommit = `git init -qb main; mkdir dir; echo a >a.txt; echo b >b.txt; echo c >dir/c.txt
	git add .; git commit -qm first`

// Sh runs a script that has to succeed, and returns its output without the final newline.
func (d Dir) Sh(script string, args ...string) string {
	d.T.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...) //nolint:gosec // the script is the test's own
	cmd.Dir, cmd.Stderr = d.Path, &stderr
	output, err := cmd.Output()
	if err != nil {
		d.T.Fatalf("%s: %v\n%s%s", script, err, output, stderr.String())
	}
	return strings.TrimSuffix(string(output), "\n")
}

// Expect fails unless script prints exactly these lines.
func (d Dir) Expect(script string, lines ...string) {
	d.T.Helper()
	if got, want := d.Sh(script), strings.Join(lines, "\n"); got != want {
		d.T.Fatalf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

// Contents maps each path below d to its kind and a hash of its bytes. Unless withGit, it has only what git would store.
func (d Dir) Contents(withGit bool) map[string]string {
	d.T.Helper()
	contents := map[string]string{}
	Check(d.T, filepath.WalkDir(d.Path, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, d.Path); {
		case err != nil:
			return err
		case !withGit && entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !withGit && (entry.IsDir() || entry.Name() == ".git"):
		case entry.IsDir():
			contents[name] = "folder"
		case entry.Type() == fs.ModeSymlink:
			contents[name], err = os.Readlink(path)
		default:
			info, err := entry.Info()
			Check(d.T, err)
			content, err := os.ReadFile(path) //nolint:gosec // the folder is the test's own
			Check(d.T, err)
			contents[name] = fmt.Sprintf("%o %x", info.Mode()&0o100, sha256.Sum256(content))
		}
		return err
	}))
	return contents
}

// Same fails unless two results of Contents are equal.
func Same(t T, got, want map[string]string) {
	t.Helper()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for path := range all {
		if got[path] != want[path] {
			t.Fatalf("%q is %q, want %q", path, got[path], want[path])
		}
	}
}

// Check fails on an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
