// Package testenv makes a test's result the same on every machine.
package testenv

import (
	"errors"
	"flag"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Seed makes property tests repeatable. Call it from TestMain; -rapid.seed and -rapid.checks override it.
// With -short, rapid runs a fifth of the checks, so there must be five or more.
func Seed(checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
}

// Component returns where the rig has put a program or an image, which it says in a variable.
func Component(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Fatalf("%s is not set: run `make test`, or first `rig=$(e2e/up) && eval \"$rig\"`", variable)
	}
	return value
}

// Rounds returns how often to repeat something: all the times, or with -short a third of them.
func Rounds(all int) int {
	if testing.Short() {
		return (all + 2) / 3
	}
	return all
}

// Rows returns a table's rows, or with -short every sixth. It is for tables in which a row costs hundreds of processes.
func Rows[T any](all []T) (chosen []T) {
	for i, row := range all {
		if i%6 == 0 || !testing.Short() {
			chosen = append(chosen, row)
		}
	}
	return chosen
}

// NamedRows is Rows for a table that is a map.
func NamedRows[T any](all map[string]T) map[string]T {
	chosen := map[string]T{}
	for _, name := range Rows(slices.Sorted(maps.Keys(all))) {
		chosen[name] = all[name]
	}
	return chosen
}

// gitSettings only save time: git waits for no disk, compresses nothing, and starts no process to tidy up.
// They are in a file because git does not pass those of the environment to the other end of a push.
const gitSettings = "[core]\nfsync = none\ncompression = 0\n[maintenance]\nauto = false\n[receive]\nautogc = false\n"

// IsolateGit hides the tester's own git settings for the rest of the test, and gives git an author.
func IsolateGit(t *testing.T) {
	t.Helper()
	env, err := GitEnv(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
}

// GitEnv returns the variables that IsolateGit sets. The files that they name are made in dir.
func GitEnv(dir string) (map[string]string, error) {
	home, settings := filepath.Join(dir, "home"), filepath.Join(dir, "gitconfig")
	env := map[string]string{
		"HOME": home, "XDG_CONFIG_HOME": "", "LC_ALL": "C",
		"GIT_CONFIG_GLOBAL": settings, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0",
		"GIT_AUTHOR_NAME": "Tester", "GIT_AUTHOR_EMAIL": "tester@example.com",
		"GIT_COMMITTER_NAME": "Tester", "GIT_COMMITTER_EMAIL": "tester@example.com",
	}
	return env, errors.Join(os.Mkdir(home, 0o700), os.WriteFile(settings, []byte(gitSettings), 0o600))
}

// WriteTree makes files below root, with their folders. Content that starts with "#!" is executable.
// "-> PATH" makes a link to PATH, which is below root unless it is absolute.
func WriteTree(t testing.TB, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), writeEntry(root, path, content)); err != nil {
			t.Fatal(err)
		}
	}
}

func writeEntry(root, path, content string) error {
	switch target, isLink := strings.CutPrefix(content, "-> "); {
	case isLink && filepath.IsAbs(target):
		return os.Symlink(target, path)
	case isLink:
		return os.Symlink(filepath.Join(root, target), path)
	case strings.HasPrefix(content, "#!"):
		return os.WriteFile(path, []byte(content), 0o700) // #nosec G306 -- a test's script
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
