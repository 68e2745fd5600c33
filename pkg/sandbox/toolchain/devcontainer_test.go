package toolchain

import (
	"strings"
	"testing"
)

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
	fitting := named + strings.Repeat(" ", 1<<20-len(named))
	if _, image, err := DevContainer(tree(t, map[string]string{".devcontainer.json": fitting})); image != "node:22" {
		t.Errorf("at the limit: %q, %v", image, err)
	}
	if _, _, err := DevContainer(tree(t, map[string]string{".devcontainer.json": fitting + " "})); err == nil || !strings.Contains(err.Error(), "larger than 1024 KiB") {
		t.Errorf("past the limit: %v", err)
	}
}
