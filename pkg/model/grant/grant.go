// Package grant holds the rules of what a sandbox may reach. It makes no request, and resolves no name.
package grant

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// Kind is how much a grant opens.
type Kind string

// The package doors, then the two kinds that name a host.
const (
	NPM      Kind = "npm"
	Go       Kind = "go"
	PyPI     Kind = "pypi"
	Cargo    Kind = "cargo"
	Maven    Kind = "maven"
	RubyGems Kind = "rubygems"
	Read     Kind = "read"
	Tunnel   Kind = "tunnel"
)

// Max is how many grants a session may have.
const Max = 256

// Forms says what a grant may look like.
const Forms = "npm, go, pypi, cargo, maven, rubygems, packages, read:HOST or HOST[:PORT]"

const anySubdomain = "*."

// Doors returns the kinds that fetch packages.
func Doors() []Kind { return []Kind{NPM, Go, PyPI, Cargo, Maven, RubyGems} }

// Packages returns the grant of each of those doors.
func Packages() (grants []Grant) {
	for _, door := range Doors() {
		grants = append(grants, Grant{Kind: door})
	}
	return grants
}

// Grant is one thing that the user has allowed. A package door has no target, and port 0 means 443 and 80.
type Grant struct {
	Kind Kind
	Target
}

// For returns the grant of a kind that a user would type for a target.
func For(kind Kind, target Target) Grant {
	if target.IsWeb() && strings.ContainsAny(target.Host, ".:") {
		target.Port = 0
	}
	return Grant{Kind: kind, Target: target}
}

// ParseList reads grants with commas or spaces between them.
func ParseList(text string) ([]Grant, error) {
	var grants []Grant
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if strings.EqualFold(word, "packages") {
			grants = Add(grants, Packages()...)
			continue
		}
		parsed, err := parse(word)
		if err != nil {
			return nil, fmt.Errorf("%q is no grant: %w", word, err)
		}
		if grants = Add(grants, parsed); len(grants) > Max {
			return nil, fmt.Errorf("there are more than %d grants", Max)
		}
	}
	return grants, nil
}

// Add returns list with each of more that it lacks.
func Add(list []Grant, more ...Grant) []Grant {
	for _, grant := range more {
		if !slices.Contains(list, grant) {
			list = append(slices.Clip(list), grant)
		}
	}
	return list
}

func parse(word string) (parsed Grant, err error) {
	word = strings.ToLower(word)
	if word == "gradle" {
		word = string(Maven)
	}
	if slices.Contains(Doors(), Kind(word)) {
		return Grant{Kind: Kind(word)}, nil
	}
	parsed.Kind = Tunnel
	if rest, isRead := strings.CutPrefix(word, "read:"); isRead && strings.Trim(rest, "0123456789") != "" {
		parsed.Kind, word = Read, rest
	}
	if strings.Contains(word, "/") {
		return parsed, errors.New("a grant names a whole host, with no scheme, path or range")
	}
	host := strings.TrimSuffix(strings.TrimPrefix(word, "["), "]")
	if name, port, err := net.SplitHostPort(word); err == nil {
		if parsed.Port, err = parsePort(port); err != nil {
			return parsed, err
		}
		host = name
	}
	domain, isWildcard := strings.CutPrefix(host, anySubdomain)
	if parsed.Host, err = canonicalHost(domain); err != nil {
		return parsed, err
	}
	_, isAddress := parsed.Address()
	switch suffix, _ := publicsuffix.PublicSuffix(parsed.Host); {
	case isWildcard && (isAddress || suffix == parsed.Host):
		return parsed, errors.New("anyone can have a name below " + domain)
	case isWildcard:
		parsed.Host = anySubdomain + parsed.Host
	case !isAddress && !strings.Contains(parsed.Host, ".") && parsed.Port == 0:
		// Most likely a door's name, mistyped.
		return parsed, errors.New("it is no package door, and a host's name has a dot or a port")
	}
	return parsed, nil
}

// String returns the grant as a user types it.
func (g Grant) String() string {
	text := g.Host
	switch {
	case g.Host == "":
		return string(g.Kind)
	case g.Port != 0:
		text = net.JoinHostPort(g.Host, strconv.Itoa(int(g.Port)))
	case strings.Contains(g.Host, ":"):
		text = "[" + g.Host + "]"
	}
	if g.Kind == Read {
		return "read:" + text
	}
	return text
}

// MarshalText stores a grant as a user types it.
func (g Grant) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText completes MarshalText.
func (g *Grant) UnmarshalText(text []byte) (err error) {
	*g, err = parse(string(text))
	return err
}

// First returns the first target that the grant covers.
func (g Grant) First() Target { return Target{Host: g.Host, Port: cmp.Or(g.Port, 443)} }

// IsWildcard reports whether the grant covers names that the user did not spell out.
func (g Grant) IsWildcard() bool { return strings.HasPrefix(g.Host, anySubdomain) }

// Covers reports whether the grant is for a target.
func (g Grant) Covers(target Target) bool {
	if g.Port != target.Port && (g.Port != 0 || !target.IsWeb()) {
		return false
	}
	if g.IsWildcard() {
		return strings.HasSuffix(target.Host, g.Host[1:])
	}
	return g.Host != "" && g.Host == target.Host
}

// IsPrivate reports whether the grant names an address that is not public.
func (g Grant) IsPrivate() bool {
	address, isAddress := g.Address()
	return isAddress && !IsPublic(address)
}

// Purpose says what the grant is for, after "the agent asks".
func (g Grant) Purpose() string {
	host := Grant{Kind: Tunnel, Target: g.Target}.String()
	if g.IsPrivate() {
		host += " on your own machine or network"
	}
	switch g.Kind {
	case Read:
		return "to read pages of " + host
	case Tunnel:
		return "to connect to " + host + ", and send it any data"
	}
	return "to download " + string(g.Kind) + " packages"
}
