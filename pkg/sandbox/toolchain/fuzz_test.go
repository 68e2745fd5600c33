package toolchain

import (
	"encoding/json"
	"go/version"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/config"
	"forge/pkg/model"
)

// FuzzManifests checks that a repository's files can choose a release's number and an image's name, and nothing else.
func FuzzManifests(f *testing.F) {
	f.Add([]byte("module a\n\ngo 1.99 // b\r\ntoolchain go1.100rc1\n"))
	f.Add([]byte(`{"image":"a.example:1/b/c:d","engines":{"node":">=22.1"}}`))
	f.Add([]byte("\ufeff{/* a */\"image\":\"b\",} // c"))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte("v20.1\n"))
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, name := range []string{"go.mod", "package.json", ".nvmrc", ".devcontainer.json"} {
			if err := os.WriteFile(filepath.Join(root, name), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		choice := Detect(root)
		release := choice.GoRelease()
		isLater := version.Compare("go"+release, "go"+model.GoVersion) > 0
		if strings.Trim(release, "0123456789.rc") != "" || !version.IsValid("go"+release) || isLater != (choice.Go != "") {
			t.Fatalf("%+v installs Go %q", choice, release)
		}
		if major := WantedNode(root); major < 0 || major > 99 {
			t.Fatalf("it wants Node %d", major)
		}
		_, image, err := DevContainer(root)
		isOdd := strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' || r > '~' || r == '$' })
		if (err == nil) == (image == "") || isOdd || strings.HasPrefix(image, "-") {
			t.Fatalf("the image is %q, %v", image, err)
		}
		var plain struct{ Image string }
		if json.Unmarshal(content, &plain) == nil && len(content) <= maxFile {
			if want, _ := config.ParseImage(plain.Image); image != want {
				t.Fatalf("the image is %q, %v; want %q", image, err, want)
			}
		}
	})
}
