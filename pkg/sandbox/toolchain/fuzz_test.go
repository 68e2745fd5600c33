package toolchain

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"forge/pkg/config"
	"forge/pkg/model"
)

// FuzzManifests checks that a repository's files can choose a release's number and an image's name, and nothing else.
func FuzzManifests(f *testing.F) {
	f.Add([]byte("module a\n\ngo 1.99 // b\r\ntoolchain go1.100rc1\n"))
	f.Add([]byte(`{"image":"a.example:1/b/c:d","engines":{"node":">=22.1"}}`))
	f.Add([]byte("\ufeff{/* a */\"image\":\"b\",} // c"))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte("v20.1\n"))
	for _, c := range choices {
		for _, content := range c.files {
			f.Add([]byte(content))
		}
	}
	names := append(slices.Sorted(maps.Keys(knownNames())), ".devcontainer.json")
	names = slices.DeleteFunc(names, func(name string) bool { return strings.ContainsAny(name, "*/") })
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, name := range names {
			if err := os.WriteFile(filepath.Join(root, name), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		// Some files are read only where others are missing.
		for _, listed := range [][]string{names, {"package.json", "yarn.lock", "build.gradle", "setup.py", "pyproject.toml"}} {
			paths := strings.Join(listed, "\x00")
			project, err := readListed(root, ".", paths, paths)
			if err != nil {
				t.Fatal(err)
			}
			choice, _ := project.Choose(nil)
			for name, release := range choice.Versions {
				if !model.IsVersion(name, release) || !slices.Contains(choice.Names, name) {
					t.Fatalf("it installs %s %q", name, release)
				}
			}
		}
		_, image, err := DevContainer(root)
		isOdd := strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' || r > '~' || r == '$' })
		if (err == nil) == (image == "") || isOdd || strings.HasPrefix(image, "-") {
			t.Fatalf("the image is %q, %v", image, err)
		}
		var plain struct{ Image string }
		if json.Unmarshal(content, &plain) == nil && len(content) <= maxFile {
			if want, _ := config.ParseImage(plain.Image); image != want {
				t.Fatalf("the image is %q, %v; want %q", image, err, want)
			}
		}
	})
}
