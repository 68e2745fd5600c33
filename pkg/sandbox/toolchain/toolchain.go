// Package toolchain works out which languages a repository needs, and which image it names.
package toolchain

import (
	"errors"
	"go/version"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fmt"

	"forge/pkg/text/pattern"
	"forge/pkg/text/usertext"
)

// The toolchains.
const (
	Node   = "node"
	Python = "python"
	Rust   = "rust"
	Go     = "go"
)

// GoVersion is the Go of a repository that asks for no later one.
const GoVersion = "1.26.8"

const (
	maxFolders = 200
	maxFile    = 256 << 10
)

// Names lists the toolchains in the order of their layers.
func Names() []string { return []string{Node, Python, Rust, Go} }

// Choice is what a sandbox is made of, besides its agent.
type Choice struct {
	// Image stands in place of the base image. FromRepository means that devcontainer.json names it.
	Image          string   `json:"image,omitempty"`
	FromRepository bool     `json:"fromRepository,omitempty"`
	Names          []string `json:"names,omitempty"`
	// Go is a release later than GoVersion, or empty.
	Go string `json:"go,omitempty"`
}

// String describes the choice to a person.
func (c Choice) String() string {
	parts := slices.Clone(c.Names)
	if i := slices.Index(parts, Go); i >= 0 {
		parts[i] += " " + c.GoRelease()
	}
	if c.Image != "" {
		parts = slices.Insert(parts, 0, "the image "+c.Image)
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

const release = `1\.[1-9]\d{1,2}(?:\.(?:0|[1-9]\d{0,2})|rc[1-9]\d?)`

var (
	releasePattern = pattern.Lazy(`^` + release + `$`)
)

var (
	goDirective = pattern.Lazy(`(?m)^\x{feff}?[ \t]*(?:go[ \t]+|toolchain[ \t]+go)(1\.\w+(?:\.\d+)?)[ \t\r]*(?://.*)?$`)
)

// GoRelease is the Go to install. It is all of a repository that a build sees, so it can be nothing but a release's number.
func (c Choice) GoRelease() string {
	if releasePattern().MatchString(c.Go) && version.Compare("go"+c.Go, "go"+GoVersion) > 0 {
		return c.Go
	}
	return GoVersion
}

// Parse reads a list of toolchains. "none" is an empty list, and "auto" is nil.
func Parse(text string) ([]string, error) {
	if strings.EqualFold(strings.Trim(text, ", \t"), "auto") {
		return nil, nil
	}
	names, valid := usertext.Choices(text, Names())
	if !valid {
		return nil, errors.New("auto, none, or some of " + strings.Join(Names(), ","))
	}
	return inOrder(names), nil
}

func inOrder(names []string) []string {
	return slices.DeleteFunc(Names(), func(name string) bool { return !slices.Contains(names, name) })
}

func markers() map[string]string {
	return map[string]string{
		"go.mod": Go, "go.work": Go, "package.json": Node, "Cargo.toml": Rust,
		"pyproject.toml": Python, "requirements.txt": Python, "setup.py": Python, "Pipfile": Python,
	}
}

// Detect looks for each language's manifest in root, and in the folders directly below it.
func Detect(root string) Choice {
	var found Choice
	manifests := markers()
	for _, folder := range projectFolders(root) {
		for file, name := range manifests {
			path := filepath.Join(folder, file)
			if _, err := os.Lstat(path); err != nil {
				continue
			}
			if found.Names = append(found.Names, name); name == Go {
				found.raiseGo(path)
			}
		}
	}
	found.Names = inOrder(found.Names)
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

func (c *Choice) raiseGo(manifest string) {
	content, _ := readRegular(manifest)
	for _, directive := range goDirective().FindAllSubmatch(content, -1) {
		wanted := string(directive[1])
		if version.Lang("go"+wanted) == "go"+wanted {
			wanted += ".0" // 1.27 names a language, whose first release is 1.27.0.
		}
		if releasePattern().MatchString(wanted) && version.Compare("go"+wanted, "go"+c.GoRelease()) > 0 {
			c.Go = wanted
		}
	}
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
