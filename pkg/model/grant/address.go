package grant

import (
	"net/netip"
	"slices"
)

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
