package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/git"
)

func TestAHomeOfDotfilesOwnsOnlyTheLinksThatItTracks(t *testing.T) {
	testenv.IsolateGit(t)
	home, disk := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	testenv.WriteTree(t, disk, map[string]string{".env": ""})
	testenv.WriteTree(t, home, map[string]string{"code": "-> " + disk, "tracked": "-> " + disk, "loop": "-> loop"})
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "tracked"}} {
		if err := (git.Runner{Dir: home}).Run(t.Context(), args...); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("code/../"+filepath.Base(home)+"/tracked", filepath.Join(home, "relative")); err != nil {
		t.Fatal(err)
	}
	for name, isRefused := range map[string]bool{"code/.env": false, "loop": false, "/tracked//.env": true, "relative/.env": true} {
		if err := RefuseLinkOut(t.Context(), home+"/"+name); (err != nil) != isRefused {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
