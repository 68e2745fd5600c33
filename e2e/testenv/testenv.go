// Package testenv makes a test's result the same on every machine.
package testenv

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Seed makes property tests repeatable. Call it from TestMain; -rapid.seed and -rapid.checks override it.
func Seed(checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
}

// IsolateGit hides the tester's own git settings for the rest of the test, and gives git an author.
func IsolateGit(t *testing.T) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_COUNT", "0")
	t.Setenv("LC_ALL", "C")
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+role+"_NAME", "Tester")
		t.Setenv("GIT_"+role+"_EMAIL", "tester@example.com")
	}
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
