package toolchain

import (
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
		"none":                        {"README.md": "", "docs/requirements.txt": "", ".github/package.json": "", "a/b/go.mod": "", "node_modules/package.json": ""},
		"node":                        {"package.json": "not even JSON"},
		"python, rust":                {"Cargo.toml": "", "pyproject.toml": "", "setup.py": ""},
		"node, go " + model.GoVersion: {"server/go.mod": "module m\n\ngo 1.12\n", "web/package.json": "{}"},
		"go " + model.GoVersion:       {"go.mod": "-> /dev/zero"},
		"go 1.90.0":                   {"go.mod": "module m\ngo 1.90\n"},
		"go 1.90.2":                   {"go.mod": "\ufeffgo 1.90.1 // why\r\n\r\ntoolchain go1.90.2\r\n"},
		"go 1.91rc1":                  {"go.work": "go 1.90.1", "tool/go.mod": "go 1.91rc1"},
		"rust, go " + model.GoVersion: {"Cargo.toml": "", "go.mod": "// go 1.99.0\ngo 1.99.0;id\ntoolchain go1.99.0-evil\nrequire go 1.99.0\n"},
	} {
		if got := Detect(tree(t, files)).String(); got != want {
			t.Errorf("%q: got %s, want %s", files, got, want)
		}
	}
}

func TestOnlyALaterReleasesNumberReachesABuild(t *testing.T) {
	number := regexp.MustCompile(`\A1\.\d+(\.\d+|rc\d+)\z`)
	path := filepath.Join(t.TempDir(), "go.mod")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`1\.[0-9]{1,4}(\.[0-9]{1,4}|rc[0-9])?[-+ ;$/\n@a-z.]{0,3}`).Draw(t, "version")
		if err := os.WriteFile(path, []byte(rapid.SampledFrom([]string{"go ", "toolchain go"}).Draw(t, "directive")+text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, got := range []string{Detect(filepath.Dir(path)).GoRelease(), model.Toolchain{Go: text}.GoRelease()} {
			if !number.MatchString(got) || version.Compare("go"+got, "go"+model.GoVersion) < 0 {
				t.Fatalf("got %q", got)
			}
		}
		later := fmt.Sprintf("1.%d.%d", rapid.IntRange(50, 999).Draw(t, "minor"), rapid.IntRange(0, 99).Draw(t, "patch"))
		if got := (model.Toolchain{Go: later}).GoRelease(); got != later {
			t.Fatalf("got %s for %s", got, later)
		}
	})
}

func TestAListOfToolchainsHasOneMeaningInAnySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.SampledFrom(model.Toolchains()), 1, 6).Draw(t, "names")
		text := strings.Join(names, rapid.SampledFrom([]string{",", " ", ", "}).Draw(t, "separator"))
		got, err := model.ParseToolchains(strings.ToUpper(text))
		for _, name := range model.Toolchains() {
			if err != nil || slices.Contains(got, name) != slices.Contains(names, name) {
				t.Fatalf("got %q, %v", got, err)
			}
		}
		if got, err := model.ParseToolchains(text + rapid.SampledFrom([]string{",none", ",auto", ",java", "x"}).Draw(t, "more")); err == nil {
			t.Fatalf("got %q", got)
		}
	})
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
