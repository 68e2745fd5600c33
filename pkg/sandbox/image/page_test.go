package image

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The end-to-end tests run the script on the pinned Gitea's own templates.
func TestThePagesEditsMustFitThePinnedGiteaAndAreOptionalForAnother(t *testing.T) {
	script, err := filepath.Abs("../../../docker/page/edit.sh")
	if err != nil {
		t.Fatal(err)
	}
	const title = "{{template \"repo/issue/view_title\" .}}\n"
	for version, fails := range map[string]bool{"gitea version 1.25.5 built with go": true, "Forgejo version 13.0.1+gitea-1.22.0 built": false} {
		dir := t.TempDir()
		for name, content := range map[string]string{"base/head": "", "repo/issue/view": title, "repo/pulls/commits": "Other words\n"} {
			path := filepath.Join(dir, name+".tmpl")
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		edit := exec.CommandContext(t.Context(), "sh", script, version)
		edit.Dir = dir
		said, err := edit.CombinedOutput()
		if (err != nil) != fails || !strings.Contains(string(said), "cannot edit the template repo/pulls/commits") {
			t.Errorf("%s: got %v, %s", version, err, said)
		}
		for name, want := range map[string]string{"repo/issue/view": title + `<forge-slot name="panel"`, "repo/pulls/commits": "Other words\n"} {
			if got, err := os.ReadFile(filepath.Join(dir, name+".tmpl")); err != nil || !strings.HasPrefix(string(got), want) {
				t.Errorf("%s: %s has %q, %v", version, name, got, err)
			}
		}
	}
}
