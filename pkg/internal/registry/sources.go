// Package registry knows the package tools: where their configuration says packages come from,
// and which of a registry's paths name a package.
package registry

import "forge/pkg/internal/grant"

// Mirror is a registry that a tool's configuration names.
type Mirror struct {
	// URL ends in a slash, and holds no password.
	URL string `json:"url"`
	// Scope, such as @corp, limits an npm registry to those packages.
	Scope string `json:"scope,omitempty"`
}

// Login is the user's credential for the URLs below a prefix, which has no scheme.
type Login struct {
	Prefix        string `json:"prefix"`
	Authorization string `json:"authorization"`
}

// Source is what the user's configuration says about one door. With no mirror, the image's default is used.
type Source struct {
	Mirrors []Mirror `json:"mirrors"`
	Logins  []Login  `json:"logins"`
	// Closed says why the configuration leaves nowhere to fetch from.
	Closed string `json:"closed,omitempty"`
	// NoProxy and NoSumDB are the patterns of Go modules that no proxy, and no checksum database, may hear of.
	NoProxy string `json:"noProxy,omitempty"`
	NoSumDB string `json:"noSumDb,omitempty"`
}

// Sources has the doors that have been granted.
type Sources map[grant.Kind]Source
