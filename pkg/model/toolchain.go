package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"forge/pkg/text/pattern"
)

// The languages. C stands for C++ too.
const (
	Node   = "node"
	Python = "python"
	Go     = "go"
	Rust   = "rust"
	Java   = "java"
	Ruby   = "ruby"
	C      = "c"
)

// The languages' tools.
const (
	NPM    = "npm"
	PNPM   = "pnpm"
	Yarn   = "yarn"
	Bun    = "bun"
	UV     = "uv"
	Poetry = "poetry"
	Maven  = "maven"
	Gradle = "gradle"
	CMake  = "cmake"
	Meson  = "meson"
)

// Browser is Chromium. It stands beside the languages, and needs none.
const Browser = "browser"

// GoVersion is the Go of a repository that asks for no later one.
const GoVersion = "1.26.8"

// Tool is a language, or a tool of one.
type Tool struct {
	Name string
	// Language is what the tool implies. A language has none.
	Language string
	// Default is the version, or the beginning of one, for a project that names none.
	// It is empty for C and the browser, which are Debian's, and for npm, which comes with Node.
	Default string
}

// Tools lists the languages, each before its tools, in the order of their layers.
func Tools() []Tool {
	return []Tool{
		{Browser, "", ""},
		{C, "", ""}, {CMake, C, "3.31"}, {Meson, C, "1"},
		{Node, "", "24"}, {NPM, Node, ""}, {PNPM, Node, "10"}, {Yarn, Node, "1.22"}, {Bun, Node, "1"},
		{Python, "", "3.13"}, {UV, Python, "0.12"}, {Poetry, Python, "2"},
		{Rust, "", "1.96"},
		{Go, "", GoVersion},
		{Java, "", "21"}, {Maven, Java, "3.9"}, {Gradle, Java, "9"},
		{Ruby, "", "3.4"},
	}
}

// Toolchains lists the names of Tools.
func Toolchains() (names []string) {
	for _, tool := range Tools() {
		names = append(names, tool.Name)
	}
	return names
}

// ToolNamed returns one of Tools, or the zero Tool.
func ToolNamed(name string) Tool {
	for _, tool := range Tools() {
		if tool.Name == name {
			return tool
		}
	}
	return Tool{}
}

// InLayerOrder returns the Tools among names, and the languages that they imply, in the order of their layers.
func InLayerOrder(names []string) []string {
	return slices.DeleteFunc(Toolchains(), func(name string) bool {
		return !slices.ContainsFunc(names, func(given string) bool {
			return given == name || ToolNamed(given).Language == name
		})
	})
}

// Toolchain is what a sandbox is made of, besides its agent.
type Toolchain struct {
	// Image stands in place of the base image. FromRepository means that devcontainer.json names it.
	Image          string   `json:"image,omitempty"`
	FromRepository bool     `json:"fromRepository,omitempty"`
	Names          []string `json:"names,omitempty"`
	// Versions has a version, or the beginning of one, for those of Names that are not to have forge's default.
	Versions map[string]string `json:"versions,omitempty"`
	// Packages are further programs and libraries, as NAME or NAME@VERSION.
	Packages []string `json:"packages,omitempty"`
	// Go is where stored sessions and job orders may have Go's version. Versions comes first.
	Go string `json:"go,omitempty"`
}

var versionNumber = pattern.Lazy(`^\d{1,8}(?:\.\d{1,8}){0,3}$`)

// GoReleasePattern matches the number of a release of Go, and nothing else.
var GoReleasePattern = pattern.Lazy(`^1\.[1-9]\d{1,2}(?:\.(?:0|[1-9]\d{0,2})|rc[1-9]\d?)$`)

// IsVersion reports whether text can be a version of the tool: digits and dots, or a release candidate of Go.
func IsVersion(name, text string) bool {
	return versionNumber().MatchString(text) || name == Go && GoReleasePattern().MatchString(text)
}

// Version is the one to install. It is all of a repository that a build sees, so it can be nothing but a number.
func (c Toolchain) Version(name string) string {
	version := c.Versions[name]
	if name == Go {
		version = cmp.Or(version, c.Go)
	}
	if name == C || name == Browser || !IsVersion(name, version) {
		return ToolNamed(name).Default
	}
	return version
}

// With adds tools, each as NAME or NAME@VERSION. One that has no version keeps what Versions has for it.
func (c Toolchain) With(tools ...string) Toolchain {
	names, versions := slices.Clone(c.Names), map[string]string{}
	maps.Copy(versions, c.Versions)
	for _, tool := range tools {
		name, version, pinned := strings.Cut(tool, "@")
		names = append(names, name)
		if pinned {
			versions[name] = version
			c.Versions = versions
		}
	}
	c.Names = InLayerOrder(names)
	return c
}

// String describes the choice to a person.
func (c Toolchain) String() string {
	var parts []string
	if c.Image != "" {
		parts = append(parts, "the image "+c.Image)
	}
	for _, name := range InLayerOrder(c.Names) {
		parts = append(parts, strings.TrimSpace(name+" "+c.Version(name)))
	}
	return cmp.Or(strings.Join(append(parts, c.Packages...), ", "), "none")
}

// entriesOf splits a list as people write it, and spells each version as @VERSION.
func entriesOf(text string) []string {
	return strings.Fields(strings.NewReplacer(",", " ", "@v", "@", "==", "@", "=", "@").Replace(strings.ToLower(text)))
}

// ParseToolchains reads a list such as node@22,python into what With takes. "none" is an empty list, and "auto" is nil.
func ParseToolchains(text string) ([]string, error) {
	tools := entriesOf(text)
	switch strings.Join(tools, ",") {
	case "auto":
		return nil, nil
	case "auto," + Browser, Browser + ",auto":
		return []string{Browser}, nil
	case "none":
		return []string{}, nil
	}
	valid := len(tools) > 0
	for _, tool := range tools {
		name, version, pinned := strings.Cut(tool, "@")
		if name == C && pinned {
			return nil, errors.New("c with no version, because its compilers are the image's")
		}
		if name == Browser && pinned {
			return nil, errors.New("browser with no version, because Debian has only one")
		}
		valid = valid && ToolNamed(name).Name != "" && (!pinned || IsVersion(name, version))
	}
	if !valid {
		return nil, fmt.Errorf("auto, none, or some of %s, with or without a version, as in node@22",
			strings.Join(Toolchains(), ","))
	}
	return oneOfEach(tools)
}

var packageName = pattern.Lazy(`^[a-z0-9][a-z0-9._+-]{0,99}$`)

// maxPackages keeps an image below the engine's limit on layers.
const maxPackages = 40

// ParsePackages reads a list of packages, each as NAME or NAME@VERSION.
func ParsePackages(text string) ([]string, error) {
	packages := entriesOf(text)
	for _, entry := range packages {
		name, version, pinned := strings.Cut(entry, "@")
		if !packageName().MatchString(name) || pinned && !versionNumber().MatchString(version) {
			return nil, errors.New("a list of packages, such as shellcheck,postgresql@17,libpq-dev")
		}
	}
	if len(packages) > maxPackages {
		return nil, fmt.Errorf("a list of at most %d packages", maxPackages)
	}
	return oneOfEach(packages)
}

// oneOfEach sorts entries and drops repeats. Two versions of one name are an error.
func oneOfEach(entries []string) ([]string, error) {
	byName := map[string]string{}
	for _, entry := range entries {
		name, _, pinned := strings.Cut(entry, "@")
		earlier := byName[name]
		if pinned && earlier != entry && strings.Contains(earlier, "@") {
			return nil, fmt.Errorf("a list with one version of %s", name)
		}
		byName[name] = max(earlier, entry)
	}
	return slices.Sorted(maps.Values(byName)), nil
}
