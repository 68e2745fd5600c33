package ignored

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"forge/e2e/testenv"
	"forge/pkg/git"
	"forge/pkg/guest/unpack"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// launched returns a checkout whose files are older than its agent.
func launched(t testing.TB, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "checkout")
	testenv.WriteTree(t, dir, files)
	must(t, git.Runner{Dir: dir}.Run(t.Context(), "init", "--quiet"))
	must(t, git.Runner{Dir: dir}.Run(t.Context(), "add", "."))
	must(t, filepath.WalkDir(dir, func(file string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour))
	}))
	Mark(dir)
	return dir
}

func TestOnlyWhatTheAgentBuiltIsNamed(t *testing.T) {
	testenv.IsolateGit(t)
	dir := launched(t, map[string]string{
		".gitignore": "dist\ntarget\ngenerated\nnode_modules\nenv\n*.o\n*.log\n*.db\n.*_cache\n__pycache__\n",
		"src/a.c":    "", "target/debug/app": "", "generated/api.js": "", "local.db": "",
	})
	if found := Output(t.Context(), dir, nil); found != nil {
		t.Errorf("before any work, it names %q", found)
	}
	must(t, unpack.KeepOut(t.Context(), dir, []string{"local.db"}))
	testenv.WriteTree(t, dir, map[string]string{
		"dist/js/app.js": "", "target/debug/app": "rebuilt", "src/a.o": "", "objects/a.o": "", "objects/b.o": "", "new.c": "",
		"local.db": "changed", "node_modules/x/dist/y": "", "web/node_modules/z": "", "generated/__pycache__/a.pyc": "",
		"env/pyvenv.cfg": "", "env/bin/python": "", ".ruff_cache/x": "", "debug.log": "",
	})
	Mark(dir) // A resume on the same volume.
	if found, want := Output(t.Context(), dir, nil), []string{"dist/", "objects/", "src/a.o", "target/"}; !slices.Equal(found, want) {
		t.Errorf("it names %q, and not %q", found, want)
	}
	saved := []string{"src/a.o", "objects/a.o", "dist/js/app.js"}
	if found, want := Output(t.Context(), dir, saved), []string{"objects/", "target/"}; !slices.Equal(found, want) {
		t.Errorf("where a checkpoint has some, it names %q, and not %q", found, want)
	}
}

func BenchmarkOutputBesideLargeFolders(b *testing.B) {
	files := map[string]string{".gitignore": "node_modules\ntarget\ndist\n"}
	for i := range 100_000 {
		files[fmt.Sprintf("node_modules/%d/%d.js", i/20, i)] = ""
	}
	for i := range 20_000 {
		files[fmt.Sprintf("target/%d/%d.o", i/20, i)] = ""
	}
	for i := range 2_000 {
		files[fmt.Sprintf("src/%d/%d.js", i/20, i)] = ""
	}
	dir := launched(b, files)
	testenv.WriteTree(b, dir, map[string]string{"dist/app.js": ""})
	for b.Loop() {
		if found := Output(b.Context(), dir, nil); !slices.Equal(found, []string{"dist/"}) {
			b.Fatalf("it names %q", found)
		}
	}
}
