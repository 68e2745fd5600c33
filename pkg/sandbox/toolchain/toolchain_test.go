package toolchain

import (
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/model"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	testenv.WriteTree(t, root, files)
	return root
}

func TestDetect(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"none":                             {"README.md": "", "docs/requirements.txt": "", ".github/package.json": "", "a/b/go.mod": "", "node_modules/package.json": ""},
		"node 24":                          {"package.json": "not even JSON"},
		"python 3.13, rust 1.96":           {"Cargo.toml": "", "pyproject.toml": "", "setup.py": ""},
		"node 24, go " + model.GoVersion:   {"server/go.mod": "module m\n\ngo 1.12\n", "web/package.json": "{}"},
		"go " + model.GoVersion:            {"go.mod": "-> /dev/zero"},
		"go 1.90.0":                        {"go.mod": "module m\ngo 1.90\n"},
		"go 1.90.2":                        {"go.mod": "\ufeffgo 1.90.1 // why\r\n\r\ntoolchain go1.90.2\r\n"},
		"go 1.91rc1":                       {"go.work": "go 1.90.1", "tool/go.mod": "go 1.91rc1"},
		"rust 1.96, go " + model.GoVersion: {"Cargo.toml": "", "go.mod": "// go 1.99.0\ngo 1.99.0;id\ntoolchain go1.99.0-evil\nrequire go 1.99.0\n"},
	} {
		if got := Detect(tree(t, files)).String(); got != want {
			t.Errorf("%q: got %s, want %s", files, got, want)
		}
	}
}

func TestDevContainer(t *testing.T) {
	const commented = "// \"image\": \"no\"\n{\n  /* ours */ \"image\": \"example.com/a/b:1\", // why\n  \"mounts\": [\"//x\",],\n} // end"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(commented, ""), "\x00") + "\x00"
	for _, content := range []string{commented, "\ufeff" + strings.ReplaceAll(commented, "\n", "\r\n"), utf16} {
		for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
			if file, image, err := DevContainer(tree(t, map[string]string{name: content})); file != name || image != "example.com/a/b:1" || err != nil {
				t.Errorf("%q: got %q, %q, %v", content, file, image, err)
			}
		}
	}
	for content, want := range map[string]string{
		`{"build": {"dockerfile": "Dockerfile"}}`: "names no image",
		`{"image": 7}`:                 "names no image",
		`{"image": "a\nRUN id"}`:       "not an image's name",
		`{"image": "${localEnv:KEY}"}`: "not an image's name",
		"{\n\"image\" \"a\"}":          "line 2",
		"-> /dev/zero":                 "not a plain file",
	} {
		if _, image, err := DevContainer(tree(t, map[string]string{".devcontainer.json": content})); image != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v", content, image, err)
		}
	}
}

func TestADevContainerFileThatIsTooLargeIsToldTheTrueLimit(t *testing.T) {
	const named = `{"image": "node:22"}`
	fitting := named + strings.Repeat(" ", 256<<10-len(named))
	if _, image, err := DevContainer(tree(t, map[string]string{".devcontainer.json": fitting})); image != "node:22" {
		t.Errorf("at the limit: %q, %v", image, err)
	}
	if _, _, err := DevContainer(tree(t, map[string]string{".devcontainer.json": fitting + " "})); err == nil || !strings.Contains(err.Error(), "at most 256 KiB") {
		t.Errorf("past the limit: %v", err)
	}
}
