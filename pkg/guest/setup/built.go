package setup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// A set-up may build from the source as well as install, and a result serves checkouts whose source has changed since.

// sourcesFile is the last of a result to be written. It has a line with a digest for each of builds.
const sourcesFile = ownFolder + "/sources"

// builds are the kinds of code that a project's tests load without building them again, by their files' extensions.
var builds = []struct{ products, sources []string }{
	{strings.Fields(".js .mjs .cjs"), strings.Fields(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte .coffee")},
	{strings.Fields(".so .node .wasm"), strings.Fields(".c .cc .cpp .cxx .h .hh .hpp .pyx .pxd .pxi .rs .f .f90 .zig")},
}

// digestSources returns the lines of sourcesFile for HEAD. An edited file makes its line unlike any commit's.
func digestSources(ctx context.Context, checkout string, edited []string) ([]string, error) {
	hashes := make([]hash.Hash, len(builds))
	for i := range hashes {
		hashes[i] = sha256.New()
	}
	add := func(entry string) error {
		for i, build := range builds {
			if slices.Contains(build.sources, strings.ToLower(path.Ext(entry))) {
				_, _ = io.WriteString(hashes[i], entry+"\x00")
			}
		}
		return nil
	}
	for _, name := range edited {
		_ = add(name)
	}
	err := worktree.Records(ctx, git.Runner{Dir: checkout}, add, "ls-tree", "-r", "-z", "HEAD")
	var digests []string
	for _, hash := range hashes {
		digests = append(digests, fmt.Sprintf("%x", hash.Sum(nil)))
	}
	return digests, err
}

// isStale reports whether code among the placed paths was built from other source than the checkout's commit has.
func isStale(ctx context.Context, checkout string, placed []string, builtFrom string) (bool, error) {
	extensions := map[string]bool{}
	for _, top := range placed {
		// Hidden folders are tools' own, such as Yarn's.
		if strings.Contains("/"+top, "/.") {
			continue
		}
		_ = filepath.WalkDir(filepath.Join(checkout, top), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && holdsDependencies(file) {
				return fs.SkipDir
			}
			extensions[filepath.Ext(file)] = true
			return nil
		})
	}
	var digests []string
	for i, build := range builds {
		if !slices.ContainsFunc(build.products, func(extension string) bool { return extensions[extension] }) {
			continue
		}
		if digests == nil {
			var err error
			if digests, err = digestSources(ctx, checkout, nil); err != nil {
				return false, err
			}
		}
		if then := strings.Fields(builtFrom); len(then) != len(builds) || then[i] != digests[i] {
			return true, nil
		}
	}
	return false, nil
}

// postdate makes the checkout's files newer than a result that was made after them, perhaps from another commit.
// Otherwise cargo, make and their like would take what it has built for up to date.
func postdate(ctx context.Context, checkout string, made time.Time) error {
	// This folder is as old as the checkout.
	if info, err := os.Stat(filepath.Join(checkout, ".git/objects/info")); err == nil && info.ModTime().After(made) {
		return nil
	}
	later := time.Now()
	if !later.After(made) {
		later = made.Add(time.Second) // Another node's clock was ahead.
	}
	touch := func(name string) error { return setTime(filepath.Join(checkout, name), later) }
	repo := git.Runner{Dir: checkout}
	if err := worktree.Records(ctx, repo, touch, "ls-files", "-z", "--recurse-submodules"); err != nil {
		return err
	}
	return worktree.Records(ctx, repo, touch, "ls-files", "-z", "--others", "--exclude-standard")
}

// backdate makes inputs older than what was installed from them. Otherwise make and its like would install again.
func backdate(checkout string, inputs []string) error {
	past := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range inputs {
		if err := setTime(filepath.Join(checkout, name), past); err != nil {
			return err
		}
	}
	return nil
}

// setTime passes over all but regular files.
func setTime(file string, to time.Time) error {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return os.Chtimes(file, to, to)
}
