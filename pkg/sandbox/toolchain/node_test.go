package toolchain

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheNodeThatARepositoryAsksFor(t *testing.T) {
	for _, c := range []struct {
		file, content string
		want          int
	}{
		{".nvmrc", "\ufeffv22.3.0\r\n", 22}, {".node-version", "20", 20}, {".nvmrc", "lts/*", 0},
		{"package.json", `{"engines": {"npm": ">=10", "node": "^20.19 || >=22"}}`, 20},
		{"package.json", `{"engines": {"node": "<21"}}`, 0}, {"package.json", `{"dependencies": {"node": "22"}}`, 0},
	} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, c.file), []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := WantedNode(root); got != c.want {
			t.Errorf("%s gave %d, want %d", c.content, got, c.want)
		}
	}
}
