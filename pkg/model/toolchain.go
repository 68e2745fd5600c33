package model

import (
	"errors"
	"go/version"
	"slices"
	"strings"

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

// Toolchains lists the toolchains in the order of their layers.
func Toolchains() []string { return []string{Node, Python, Rust, Go} }

// Toolchain is what a sandbox is made of, besides its agent.
type Toolchain struct {
	// Image stands in place of the base image. FromRepository means that devcontainer.json names it.
	Image          string   `json:"image,omitempty"`
	FromRepository bool     `json:"fromRepository,omitempty"`
	Names          []string `json:"names,omitempty"`
	// Versions has a version, or the beginning of one, for those of Names that are not to have forge's default.
	Versions map[string]string `json:"versions,omitempty"`
	// Packages are further programs and libraries, as the user has named them.
	Packages []string `json:"packages,omitempty"`
	// Go is a release later than GoVersion, or empty.
	Go string `json:"go,omitempty"`
}

// String describes the choice to a person.
func (c Toolchain) String() string {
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

// GoReleasePattern matches the number of a release of Go, and nothing else.
var GoReleasePattern = pattern.Lazy(`^1\.[1-9]\d{1,2}(?:\.(?:0|[1-9]\d{0,2})|rc[1-9]\d?)$`)

// GoRelease is the Go to install. It is all of a repository that a build sees, so it can be nothing but a release's number.
func (c Toolchain) GoRelease() string {
	if GoReleasePattern().MatchString(c.Go) && version.Compare("go"+c.Go, "go"+GoVersion) > 0 {
		return c.Go
	}
	return GoVersion
}

// ParseToolchains reads a list of toolchains. "none" is an empty list, and "auto" is nil.
func ParseToolchains(text string) ([]string, error) {
	if strings.EqualFold(strings.Trim(text, ", \t"), "auto") {
		return nil, nil
	}
	names, valid := usertext.Choices(text, Toolchains())
	if !valid {
		return nil, errors.New("auto, none, or some of " + strings.Join(Toolchains(), ","))
	}
	return InLayerOrder(names), nil
}

// InLayerOrder returns the toolchains among names, in the order of their layers.
func InLayerOrder(names []string) []string {
	return slices.DeleteFunc(Toolchains(), func(name string) bool { return !slices.Contains(names, name) })
}

var packageName = pattern.Lazy(`^[a-z0-9][a-z0-9._+-]{0,99}$`)

// ParsePackages reads a list of packages.
func ParsePackages(text string) ([]string, error) {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
	if slices.ContainsFunc(names, func(name string) bool { return !packageName().MatchString(name) }) {
		return nil, errors.New("a list of packages, such as jq,libpq-dev")
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}
