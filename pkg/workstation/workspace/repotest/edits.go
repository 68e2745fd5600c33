package repotest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"pgregory.net/rapid"
)

// Name draws a file's name from pieces that git, a shell or a parser could take for something else.
func Name() *rapid.Generator[string] {
	pieces := []string{"a", "b", " ", "\n", "\t", "\r", `"`, "'", `\`, "-", "--", ":", ":(top)",
		"*", "?", "[", "#", "!", "$", "%", "日本", "\x1b[2J", "\u202e", "HEAD"}
	if runtime.GOOS == "linux" {
		pieces = append(pieces, "\xff", "é")
	}
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 3).Draw(t, "pieces"), "")
	})
}

// Edit makes a few changes among names, which turn from files to folders and links and back.
// After each it may run one of scripts, with the changed path as $1.
func (d Dir) Edit(t *rapid.T, names []string, scripts ...string) {
	t.Helper()
	for range rapid.IntRange(1, 5).Draw(t, "edits") {
		parts := rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, "path")
		path := filepath.Join(d.Path, filepath.Join(parts...))
		if info, err := os.Lstat(filepath.Dir(path)); err != nil || !info.IsDir() {
			Check(t, os.RemoveAll(filepath.Dir(path)))
			Check(t, os.Mkdir(filepath.Dir(path), 0o750))
		}
		Check(t, os.RemoveAll(path))
		content := rapid.StringMatching(`[xy]{1,3}`).Draw(t, "content")
		switch rapid.SampledFrom([]string{"file", "file", "program", "link", "nothing"}).Draw(t, "kind") {
		case "file":
			Check(t, os.WriteFile(path, []byte(content), 0o600))
		case "program":
			Check(t, os.WriteFile(path, []byte(content), 0o700)) //nolint:gosec // the mode is what is tested
		case "link":
			Check(t, os.Symlink(rapid.SampledFrom([]string{content, "dir"}).Draw(t, "target"), path))
		}
		if script := rapid.SampledFrom(append([]string{""}, scripts...)).Draw(t, "then"); script != "" {
			d.Sh(script, filepath.Join(parts...))
		}
	}
}
