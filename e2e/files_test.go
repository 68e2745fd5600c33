package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
}

// atHome gives the user a home folder of their own, with these files.
func (u *user) atHome(files map[string]string) *user {
	u.Helper()
	home := u.TempDir()
	writeFiles(u, home, files)
	u.sh("cp ~/.gitconfig " + home)
	return u.with("HOME=" + home)
}

// commits adds files to the user's repository.
func (u *user) commits(files map[string]string) *user {
	u.Helper()
	writeFiles(u, u.dir, files)
	u.sh("git add -A; git commit -qm 'Add files'")
	return u
}

// checkedOut returns a file of a session's work, or of a PR's, as `forge checkout` brings it.
func (u *user) checkedOut(work, file string) string {
	u.Helper()
	return u.sh("git show " + u.forge("checkout", work).exits(0).out() + ":" + file)
}
