package preview

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"forge/pkg/api/tunnel"
)

// proxyDomain is above the proxy's name. No resolver knows it.
const proxyDomain = ".forge-preview.invalid"

// proxy is a sealed browser's only way out. It leads every loopback address to the sandbox, and refuses the rest.
//
// Chromium takes no proxy's password from a profile, so the password is the proxy's host name, which TLS brings with
// each connection. The browser in turn accepts only this proxy's key, so whoever takes the port later gets nothing.
type proxy struct {
	sandbox *Sandbox
	server  *http.Server
	// name is the secret. pin is the hash of the key, as Chromium takes it.
	name, address, pin string
	// used says that the browser has taken the profile, which alone leads here.
	used atomic.Bool
}

func startProxy(sandbox *Sandbox) (*proxy, error) {
	p := &proxy{sandbox: sandbox, name: strings.ToLower(rand.Text()) + proxyDomain}
	certificate, err := p.certify()
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp4", "127.0.0.1:0", &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if subtle.ConstantTimeCompare([]byte(hello.ServerName), []byte(p.name)) != 1 {
				return nil, errors.New("not the preview's browser")
			}
			return certificate, nil
		},
	})
	if err != nil {
		return nil, err
	}
	p.address, p.server = listener.Addr().String(), serve(p, listener)
	return p, nil
}

func serve(handler http.Handler, listeners ...net.Listener) *http.Server {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	for _, listener := range listeners {
		go func() { _ = server.Serve(listener) }()
	}
	return server
}

// certify makes the proxy's key, and sets its pin.
func (p *proxy) certify() (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(public)
	p.pin = base64.StdEncoding.EncodeToString(sum[:])
	template := &x509.Certificate{DNSNames: []string{p.name}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(1, 0, 0)}
	template.Subject.CommonName = "forge preview"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.used.Store(true)
	switch port, isInside := sandboxPort(r.URL); {
	case !isInside:
		http.Error(w, "forge: a preview reaches only its sandbox, at localhost. It does not reach "+r.URL.Host+".", http.StatusForbidden)
	case r.Method == http.MethodConnect:
		p.connect(w, r, port)
	default:
		p.sandbox.forward(w, r, port)
	}
}

// sandboxPort returns the port of an address that, to a program in the sandbox, would be the sandbox itself.
func sandboxPort(address *url.URL) (port uint16, isInside bool) {
	host := strings.ToLower(address.Hostname())
	isLocal := slices.Contains([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, host) || strings.HasSuffix(host, ".localhost")
	number, err := strconv.ParseUint(cmp.Or(address.Port(), "80"), 10, 16)
	return uint16(number), isLocal && err == nil && number != 0 && !IsDoor(uint16(number))
}

// connect carries a WebSocket, or TLS.
func (p *proxy) connect(w http.ResponseWriter, r *http.Request, port uint16) {
	inside, err := p.sandbox.dial(r.Context(), port)
	if err != nil {
		http.Error(w, "forge: "+err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = inside.Close() }()
	// A browser sends nothing more until it has the reply, so nothing is left in the buffer.
	browser, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(browser, "HTTP/1.1 200 OK\r\n\r\n")
	tunnel.Join(browser, inside)
}
