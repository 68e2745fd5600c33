package scripted

import (
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
)

// checkHost refuses what an Ollama on loopback refuses, so that a proxy which
// forgets to rewrite Host fails here too.
func checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address := url.URL{Host: r.Host}
		if !isLocal(strings.ToLower(address.Hostname())) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isLocal(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	machine, _ := os.Hostname()
	return slices.Contains([]string{"", "localhost", strings.ToLower(machine)}, host) ||
		slices.Contains([]string{".localhost", ".local", ".internal"}, path.Ext(host))
}
