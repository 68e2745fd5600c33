package guestapi

import (
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api/wire"
)

// Reach tells a guest how to use the door to the internet. It comes before the agent starts, and after each new grant.
// The answer lists the addresses that the guest could not listen on.
const Reach wire.Op[Egress, []string] = "reach"

// The certificate authorities that programs trust: all of them, and those that the image lacks.
const (
	AllAuthorities   = Home + "/.forge/authorities.pem"
	ExtraAuthorities = Home + "/.forge/extra-authorities.pem"
	// JavaAuthorities has all of them, as a key store.
	JavaAuthorities = Home + "/.forge/authorities.jks"
)

const (
	// ProxyAddress leads to the gateway as DoorAddress does. It has places of its own, so no install holds up the model.
	ProxyAddress = "127.0.0.1:7439"
	// ProxyURL is that address as programs are given it.
	ProxyURL = "http://" + ProxyAddress
	// MaxProxyConnections is how many are served at once. The next ones wait.
	MaxProxyConnections = 96
	// ProxyScript gives a shell the variables that suit the grants of the moment.
	ProxyScript = Home + "/.forge/proxy.bash"
)

// Egress is the sandbox's side of its grants.
type Egress struct {
	// Authorities are certificates in PEM: the door's own, and the user's.
	Authorities []string `json:"authorities"`
	// Loopback lists addresses on the user's machine. Programs use no proxy for those, so the guest listens there.
	Loopback []string `json:"loopback"`
	// Services are the host names of the sandbox's services.
	Services []string `json:"services"`
	// NoSumDB holds the patterns of the Go modules that the checksum database is not asked about.
	NoSumDB string `json:"noSumDb"`
	// Closed means that every request would be refused. Programs then get no ProxyVariables, which tests may trip over.
	Closed bool `json:"closed"`
	// NoPyPI means that no index of Python's packages can be reached.
	NoPyPI bool `json:"noPyPi"`
}

// NoProxy lists the hosts that programs reach without the door: loopback, and others such as the services.
func NoProxy(others ...string) string {
	return strings.Join(append([]string{"localhost,.localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0"}, others...), ",")
}

// ProxyVariables lead any program that heeds them to the door.
func ProxyVariables(services []string) []string {
	return slices.Concat(
		SetAll(ProxyURL, "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"),
		SetAll(NoProxy(services...), "NO_PROXY", "no_proxy"),
	)
}

// JavaOptions are what a JVM takes in place of those variables.
func JavaOptions() string {
	host, port, _ := strings.Cut(ProxyAddress, ":")
	// A build's own script may expand this, so it has no wildcard. Java leaves out loopback by itself.
	return fmt.Sprintf("-Dhttp.proxyHost=%s -Dhttp.proxyPort=%s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s "+
		"-Djavax.net.ssl.trustStore=%s", host, port, JavaAuthorities)
}

// ProxyEnv has programs trust the door. The guest adds the variables that lead there, which depend on the grants.
// An agent always has ProxyVariables, for its own requests, and ProxyScript takes them from the commands that it runs.
func ProxyEnv(isAgent bool, services []string) []string {
	env := slices.Concat(
		[]string{
			"BASH_ENV=" + ProxyScript, "PROMPT_COMMAND=. " + ProxyScript,
			"NODE_EXTRA_CA_CERTS=" + ExtraAuthorities, "GRADLE_OPTS=" + JavaOptions(),
			// Each of these would only be refused.
			"npm_config_audit=false", "npm_config_update_notifier=false", "pnpm_config_update_notifier=false",
			"PIP_DISABLE_PIP_VERSION_CHECK=1", "CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse", "YARN_ENABLE_TELEMETRY=0",
		},
		SetAll(ProxyURL, "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
		SetAll(AllAuthorities, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"),
	)
	if isAgent {
		// An outermost bash whose input is a socket takes itself for a remote shell, and skips BASH_ENV.
		return slices.Concat(env, ProxyVariables(services), []string{"SHLVL=1"})
	}
	return env
}

// SetAll returns variables that have one value.
func SetAll(value string, names ...string) []string {
	variables := make([]string, len(names))
	for i, name := range names {
		variables[i] = name + "=" + value
	}
	return variables
}
