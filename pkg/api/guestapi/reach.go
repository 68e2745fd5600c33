package guestapi

import "forge/pkg/api/wire"

// Reach tells a guest how to use the door to the internet. It comes before the agent starts, and after each new grant.
// The answer lists the addresses that the guest could not listen on.
const Reach wire.Op[Egress, []string] = "reach"

// The certificate authorities that programs trust: all of them, and those that the image lacks.
const (
	AllAuthorities   = Home + "/.forge/authorities.pem"
	ExtraAuthorities = Home + "/.forge/extra-authorities.pem"
)

// Egress is the sandbox's side of its grants.
type Egress struct {
	// Authorities are certificates in PEM: the door's own, and the user's.
	Authorities []string `json:"authorities"`
	// Loopback lists addresses on the user's machine. Programs use no proxy for those, so the guest listens there.
	Loopback []string `json:"loopback"`
	// NoSumDB holds the patterns of the Go modules that the checksum database is not asked about.
	NoSumDB string `json:"noSumDb"`
}

// NoProxy lists the hosts that programs reach without the door.
const NoProxy = "localhost,.localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0"

// ProxyEnv leads the usual programs to the door.
func ProxyEnv() []string {
	env := []string{
		"NODE_EXTRA_CA_CERTS=" + ExtraAuthorities,
		// Each of these would only be refused.
		"npm_config_audit=false", "npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse",
	}
	for value, names := range map[string][]string{
		DoorURL:        {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"},
		NoProxy:        {"NO_PROXY", "no_proxy"},
		AllAuthorities: {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"},
	} {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	return env
}
