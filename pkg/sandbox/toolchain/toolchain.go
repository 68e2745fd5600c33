// Package toolchain works out which languages a repository needs, and which image it names.
package toolchain

import (
	"fmt"
	"go/version"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

const (
	maxFolders = 200
	maxFile    = 256 << 10
)

var goDirective = pattern.Lazy(`(?m)^\x{feff}?[ \t]*(?:go[ \t]+|toolchain[ \t]+go)(1\.\w+(?:\.\d+)?)[ \t\r]*(?://.*)?$`)

// Detect looks for each language's manifest in root, and in the folders directly below it.
func Detect(root string) model.Toolchain {
	var found model.Toolchain
	manifests := map[string]string{
		"go.mod": model.Go, "go.work": model.Go, "package.json": model.Node, "Cargo.toml": model.Rust,
		"pyproject.toml": model.Python, "requirements.txt": model.Python, "setup.py": model.Python, "Pipfile": model.Python,
	}
	for _, folder := range projectFolders(root) {
		for file, name := range manifests {
			path := filepath.Join(folder, file)
			if _, err := os.Lstat(path); err != nil {
				continue
			}
			found.Names = append(found.Names, name)
			if name == model.Go {
				raiseGo(&found, path)
			}
		}
	}
	found.Names = model.InLayerOrder(found.Names)
	return found
}

func projectFolders(root string) []string {
	folders := []string{root}
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		aside := slices.Contains([]string{"doc", "docs", "example", "examples", "node_modules", "testdata", "third_party", "vendor"}, entry.Name())
		if entry.IsDir() && !aside && !strings.HasPrefix(entry.Name(), ".") && len(folders) <= maxFolders {
			folders = append(folders, filepath.Join(root, entry.Name()))
		}
	}
	return folders
}

// readRegular follows no link, because a repository could aim one at a device that never ends.
func readRegular(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("it is not a plain file of at most %d KiB", maxFile>>10)
	}
	file, err := os.Open(path) // #nosec G304 -- a file of the user's repository
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFile))
}

func raiseGo(c *model.Toolchain, manifest string) {
	content, _ := readRegular(manifest)
	for _, directive := range goDirective().FindAllSubmatch(content, -1) {
		wanted := string(directive[1])
		if version.Lang("go"+wanted) == "go"+wanted {
			wanted += ".0" // 1.27 names a language, whose first release is 1.27.0.
		}
		if model.GoReleasePattern().MatchString(wanted) && version.Compare("go"+wanted, "go"+c.GoRelease()) > 0 {
			c.Go = wanted
		}
	}
}

// DebianNode is the major version of the Node on the default base image.
const DebianNode = 18

var (
	nodeInVersionFile = pattern.Lazy(`^\x{feff}?\s*v?(\d\d)\b`)
	nodeInManifest    = pattern.Lazy(`"engines"\s*:\s*\{[^}]*"node"\s*:\s*"[^"\d<]*(\d\d)\b`)
)

// WantedNode returns the major version of Node that a repository asks for, or 0.
func WantedNode(root string) (major int) {
	for file, form := range map[string]*regexp.Regexp{".nvmrc": nodeInVersionFile(), ".node-version": nodeInVersionFile(), "package.json": nodeInManifest()} {
		content, _ := readRegular(filepath.Join(root, file))
		if match := form.FindSubmatch(content); match != nil {
			named, _ := strconv.Atoi(string(match[1]))
			major = max(major, named)
		}
	}
	return major
}
