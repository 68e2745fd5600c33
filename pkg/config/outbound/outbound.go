// Package outbound reaches the internet as the user does: through their proxy, and with their certificate authorities.
package outbound

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// ProxyFor returns the proxy for a URL, or nil. Loopback has none.
func ProxyFor(n model.Network, address *url.URL) (*url.URL, error) {
	return (&httpproxy.Config{HTTPProxy: n.Proxy["HTTP_PROXY"], HTTPSProxy: n.Proxy["HTTPS_PROXY"], NoProxy: n.Proxy["NO_PROXY"]}).ProxyFunc()(address)
}

// Authorities returns each of the user's certificates in PEM, and nothing else: such a file may also hold a private key.
func Authorities(n model.Network) ([]string, error) {
	var all []string
	for _, path := range n.CAFiles {
		rest, err := os.ReadFile(filepath.Clean(path))
		if err != nil {
			return nil, problem.Wrap(err, "cannot read your certificate authorities", "Correct SSL_CERT_FILE or NODE_EXTRA_CA_CERTS, or unset it.")
		}
		before := len(all)
		var block *pem.Block
		for block, rest = pem.Decode(bytes.TrimPrefix(rest, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				all = append(all, string(pem.EncodeToMemory(block)))
			}
		}
		if len(all) == before && len(bytes.TrimSpace(rest)) > 0 {
			return nil, problem.New(path+" holds no PEM certificate",
				"Convert it with `openssl x509 -inform der`, or unset SSL_CERT_FILE or NODE_EXTRA_CA_CERTS.")
		}
	}
	return all, nil
}

// Transport reaches the internet as the user does. It has no timeout for a reply.
func Transport(n model.Network) (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	authorities, err := Authorities(n)
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM([]byte(strings.Join(authorities, "")))
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return ProxyFor(n, r.URL) }
	transport.TLSClientConfig, transport.DisableCompression = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, true
	return transport, nil
}
