// Package registry knows the package tools: where their configuration says packages come from,
// and which of a registry's paths name a package.
package registry

import (
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"

	"forge/pkg/model/grant"
)

// Mirror is a registry that a tool's configuration names.
type Mirror struct {
	// URL ends in a slash, and holds no password. It is empty for the image's default.
	URL string `json:"url"`
	// Scope, such as @corp, limits an npm registry to those packages.
	Scope string `json:"scope,omitempty"`
}

// Login is the user's credential for the URLs below a prefix, which is HOST[:PORT]/PATH/.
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
	// Stock is what the user's Go would use with no settings, as AskImage prints it.
	Stock string `json:"stock,omitempty"`
}

// Sources has the doors that have been granted.
type Sources map[grant.Kind]Source

// Targets returns where the mirrors are. The user configured them, so they may be at private addresses.
func (s Source) Targets() []grant.Target {
	var targets []grant.Target
	for _, mirror := range s.Mirrors {
		if address, err := url.Parse(mirror.URL); err == nil {
			if target, err := grant.TargetOf(address); err == nil && !slices.Contains(targets, target) {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// Trusts reports whether the user has configured the registry at base: as a mirror, or by having a login for just that.
// An image's default that merely lies below a login's prefix could be any API of that host.
func (s Source) Trusts(base string) bool {
	address, err := url.Parse(base)
	if err != nil {
		return false
	}
	target, _ := grant.TargetOf(address)
	return slices.Contains(s.Targets(), target) ||
		(address.Scheme == "https" && slices.ContainsFunc(s.Logins, func(login Login) bool { return login.Prefix == prefixOf(address) }))
}

// Authorization returns the header for a URL, or nothing. The longest prefix wins.
func (s Source) Authorization(address *url.URL) string {
	var best Login
	for _, login := range s.Logins {
		if strings.HasPrefix(prefixOf(address), login.Prefix) && len(login.Prefix) > len(best.Prefix) {
			best = login
		}
	}
	return best.Authorization
}

func prefixOf(address *url.URL) string { return address.Host + address.Path }

// addMirror takes a mirror, and the password in its URL if it has one.
func addMirror(s *Source, text, scope string) error {
	base, user, err := parseBase(text)
	if err != nil {
		return err
	}
	if s.Mirrors = append(s.Mirrors, Mirror{URL: base, Scope: scope}); user != nil {
		password, _ := user.Password()
		addLogin(s, base, basic(user.Username(), password))
	}
	return nil
}

// addLogin sets the credential for a mirror, and for the rest of its host unless another mirror there has its own.
func addLogin(s *Source, base, authorization string) {
	if address, err := url.Parse(base); err == nil {
		for _, relative := range []string{".", "..", "/"} {
			s.Logins = append(s.Logins, Login{Prefix: prefixOf(address.ResolveReference(&url.URL{Path: relative})), Authorization: authorization})
		}
	}
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// parseBase reads a registry's URL. Its error does not quote the text, which may hold a password.
func parseBase(text string) (base string, user *url.Userinfo, err error) {
	address, err := url.Parse(text)
	var target grant.Target
	if err == nil {
		target, err = grant.TargetOf(address)
	}
	if err != nil || address.RawQuery != "" {
		return "", nil, errors.New("the registry is no http or https address")
	}
	return strings.TrimRight(target.URL(address).String(), "/") + "/", address.User, nil
}
