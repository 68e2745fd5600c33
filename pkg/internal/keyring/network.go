package keyring

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/net/http/httpproxy"

	"forge/pkg/internal/problem"
)

// Network is the user's proxy and certificate authorities.
type Network struct {
	Proxy   map[string]string `json:"proxy"`
	CAFiles []string          `json:"caFiles"`
}

// ProxyFor returns the proxy for a URL, or nil. Loopback has none.
func (n Network) ProxyFor(address *url.URL) (*url.URL, error) {
	return (&httpproxy.Config{HTTPProxy: n.Proxy["HTTP_PROXY"], HTTPSProxy: n.Proxy["HTTPS_PROXY"], NoProxy: n.Proxy["NO_PROXY"]}).ProxyFunc()(address)
}

// Transport reaches the internet as the user does. It has no timeout for a reply.
func (n Network) Transport() (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	for _, path := range n.CAFiles {
		certificates, err := os.ReadFile(filepath.Clean(path))
		if err != nil {
			return nil, problem.Wrap(err, "cannot read your certificate authorities", "Correct SSL_CERT_FILE or NODE_EXTRA_CA_CERTS, or unset it.")
		}
		roots.AppendCertsFromPEM(bytes.TrimPrefix(certificates, []byte("\ufeff")))
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return n.ProxyFor(r.URL) }
	transport.TLSClientConfig, transport.DisableCompression = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, true
	return transport, nil
}
