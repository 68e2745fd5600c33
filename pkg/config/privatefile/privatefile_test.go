package privatefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAFileIsPrivateAndWholeOrAsItWas(t *testing.T) {
	for _, write := range []func(string, io.Reader) error{Write, WriteVolatile} {
		dir := filepath.Join(t.TempDir(), "keys")
		path := filepath.Join(dir, "a.json")
		must(t, write(path, strings.NewReader("a long first one")))
		must(t, write(path, strings.NewReader("second")))
		broken := errors.New("broken")
		if err := write(path, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))); !errors.Is(err, broken) {
			t.Errorf("a write that broke off gave %v", err)
		}
		if content, err := os.ReadFile(path); string(content) != "second" || !slices.Equal(namesIn(t, dir), []string{"a.json"}) {
			t.Errorf("the file has %q (%v), and the folder %q", content, err, namesIn(t, dir))
		}
		for made, want := range map[string]os.FileMode{dir: 0o700, path: 0o600} {
			info, err := os.Stat(made)
			if must(t, err); info.Mode().Perm() != want {
				t.Errorf("%s has the mode %v, want %v", made, info.Mode().Perm(), want)
			}
		}
	}
}

func TestRemoveTakesWhatAnUnfinishedWriteHasLeftAndNothingElse(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	path := filepath.Join(dir, "a.json")
	must(t, Remove(path))
	for _, name := range []string{"a.json", "aa.json"} {
		must(t, Write(filepath.Join(dir, name), strings.NewReader("secret")))
	}
	content, feed := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Write(path, content) }()
	_, err := io.WriteString(feed, "secret")
	must(t, err)
	before := namesIn(t, dir)
	must(t, Remove(path))
	if after := namesIn(t, dir); len(before) != 3 || !slices.Equal(after, []string{"aa.json"}) {
		t.Errorf("of %q, there stay %q", before, after)
	}
	must(t, feed.Close())
	<-ended
}
