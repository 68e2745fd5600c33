package setup

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// FuzzUnpack checks that no archive touches anything beside its folder. Each has a link, and then two more entries.
func FuzzUnpack(f *testing.F) {
	f.Add("a", "..", "a/outside", "b", "a/outside")
	f.Add("a", "../outside", "../new", "b", "../outside")
	f.Add("a/b", "../..", "a/b/../b/new", "c", "a/b/outside")
	f.Add("link", "file", "file", "hard", "file")
	compressor, _ := zstd.NewWriter(nil)
	f.Fuzz(func(t *testing.T, link, target, file, hard, hardTarget string) {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, header := range []tar.Header{
			{Typeflag: tar.TypeSymlink, Name: link, Linkname: target},
			{Typeflag: tar.TypeReg, Name: file, Mode: 0o600},
			{Typeflag: tar.TypeLink, Name: hard, Linkname: hardTarget},
		} {
			_ = w.WriteHeader(&header)
		}
		_ = w.Close()
		parent := t.TempDir()
		outside, root := filepath.Join(parent, "outside"), filepath.Join(parent, "root")
		if err := os.WriteFile(outside, []byte("kept"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := extract(root, bytes.NewReader(compressor.EncodeAll(archive.Bytes(), nil)))
		if link == "link" && target == "file" && file == "file" && hard == "hard" && hardTarget == "file" && err != nil {
			t.Fatalf("a plain archive is refused: %v", err)
		}
		beside, _ := os.ReadDir(parent)
		content, _ := os.ReadFile(outside)
		kept, _ := os.Lstat(outside)
		linked, _ := os.Lstat(filepath.Join(root, hard))
		if len(beside) != 2 || string(content) != "kept" || (filepath.IsLocal(hard) && filepath.Dir(hard) == "." && os.SameFile(kept, linked)) {
			t.Fatalf("beside the folder are %v, with %q", beside, content)
		}
	})
}
