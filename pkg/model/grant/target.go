package grant

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"forge/pkg/text/pattern"
)

const maxHost = 253

var (
	hostName = pattern.Lazy(`^[a-z0-9_]([a-z0-9_-]*[a-z0-9])?(\.[a-z0-9_]([a-z0-9_-]*[a-z0-9])?)*$`)
	// Resolvers read a name that ends so as an IPv4 address: 2130706433, 0x7f.1 and 0177.0.0.1 are all loopback.
	endsInNumber = pattern.Lazy(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)

	errHost = errors.New("it is no host name, and no address in its usual form")
	errPort = errors.New("its port is not from 1 to 65535")
)

// Target is where a request wants to go. Host has one spelling, so that what is checked is what is dialled.
type Target struct {
	Host string
	Port uint16
}

// ParseTarget reads HOST:PORT.
func ParseTarget(text string) (Target, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return Target{}, errHost
	}
	return newTarget(host, port)
}

// TargetOf returns where an http or https URL leads.
func TargetOf(address *url.URL) (Target, error) {
	port := usualPort(address.Scheme)
	if port == "" {
		return Target{}, errors.New("it is no http or https address")
	}
	return newTarget(address.Hostname(), cmp.Or(address.Port(), port))
}

func usualPort(scheme string) string { return map[string]string{"http": "80", "https": "443"}[scheme] }

func newTarget(host, port string) (target Target, err error) {
	if target.Host, err = canonicalHost(host); err == nil {
		target.Port, err = parsePort(port)
	}
	return target, err
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// URL rebuilds the URL that the target was read from around the host that was checked, and without its user.
func (t Target) URL(from *url.URL) *url.URL {
	if strings.EqualFold(from.Hostname(), "localhost") {
		t.Host = "localhost" // The server knows itself by that name. It is dialled as 127.0.0.1.
	}
	host := strings.TrimSuffix(t.String(), ":"+usualPort(from.Scheme))
	return &url.URL{Scheme: from.Scheme, Host: host, Path: from.Path, RawPath: from.RawPath, RawQuery: from.RawQuery}
}

// Address returns the host if it is an address, and not a name.
func (t Target) Address() (netip.Addr, bool) {
	address, err := netip.ParseAddr(t.Host)
	return address, err == nil
}

// IsWeb reports whether the port is one that a grant with no port covers.
func (t Target) IsWeb() bool { return t.Port == 443 || t.Port == 80 }

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errPort
	}
	return uint16(port), nil
}

func canonicalHost(text string) (string, error) {
	// Package idna would encode invalid bytes, as a name that it then refuses.
	if len(text) > 4*maxHost || !utf8.ValidString(text) {
		return "", errHost
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	ascii, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(text)
	ascii = strings.TrimSuffix(ascii, ".")
	switch {
	case err != nil || len(ascii) > maxHost || !hostName().MatchString(ascii) || endsInNumber().MatchString(ascii):
		return "", errHost
	case ascii == "localhost":
		return "127.0.0.1", nil
	}
	return ascii, nil
}

var (
	// globalIPv6 is all that is handed out. Loopback, unique local, link-local and multicast lie outside it.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")

	notPublic = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("10.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // Carriers, Tailscale, and Alibaba's metadata.
		netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent.
		netip.MustParsePrefix("169.254.0.0/16"),
		netip.MustParsePrefix("172.16.0.0/12"),
		netip.MustParsePrefix("192.0.0.0/24"), // Has Oracle's metadata.
		netip.MustParsePrefix("192.168.0.0/16"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("224.0.0.0/3"),
		// Teredo and 6to4 carry an IPv4 address, and no registry or manual is served there.
		netip.MustParsePrefix("2001::/23"),
		netip.MustParsePrefix("2002::/16"),
	}
)

// IsPublic reports whether an address leads out to the internet, and not to this machine, its network or its cloud.
func IsPublic(address netip.Addr) bool {
	if address.Zone() != "" {
		return false
	}
	if nat64.Contains(address) {
		full := address.As16()
		address = netip.AddrFrom4([4]byte(full[12:]))
	}
	if address = address.Unmap(); !address.Is4() && !globalIPv6.Contains(address) {
		return false
	}
	return !slices.ContainsFunc(notPublic, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}
