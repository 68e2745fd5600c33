// Package githubapi checks what forge asks of GitHub, and what the stand-in answers, against GitHub's published descriptions.
package githubapi

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// published returns a file of one of GitHub's npm packages, which it fetches once into the user's cache.
func published(t *testing.T, pinned, file string) []byte {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	cache = filepath.Join(cache, "forge-ci", strings.NewReplacer("@octokit/", "octokit-", "@", "-").Replace(pinned))
	kept := filepath.Join(cache, filepath.Base(file))
	if text, err := os.ReadFile(kept); err == nil {
		return text
	}
	must(t, os.MkdirAll(cache, 0o700))
	dir, err := os.MkdirTemp(cache, "download")
	must(t, err)
	defer func() { must(t, os.RemoveAll(dir)) }()
	npm, err := exec.LookPath(cmp.Or(os.Getenv("E2E_NPM"), "npm"))
	must(t, err)
	// npm looks for node on PATH.
	t.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(npm))
	run := func(name string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("cannot fetch %s: %v", pinned, err)
		}
		return strings.TrimSpace(string(output))
	}
	run("tar", "-xzf", run(npm, "pack", "--loglevel=error", "--ignore-scripts", pinned), "package/"+file)
	must(t, os.Rename(filepath.Join(dir, "package", file), kept))
	text, err := os.ReadFile(kept)
	must(t, err)
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
