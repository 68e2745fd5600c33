package workspace

import (
	"os/exec"
	"path/filepath"
	"testing"

	"forge/e2e/testenv"
)

func TestARepositoryIsFoundWhateverItsPathHolds(t *testing.T) {
	testenv.IsolateGit(t)
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"plain", "two\nlines"} {
		dir := filepath.Join(parent, name)
		if err := exec.Command("git", "init", "-q", dir).Run(); err != nil {
			t.Fatal(err)
		}
		if found, err := Open(t.Context(), dir); err != nil || found.Root != dir || found.CommonDir != filepath.Join(dir, ".git") {
			t.Errorf("in %q, got %+v, %v", dir, found, err)
		}
	}
}
