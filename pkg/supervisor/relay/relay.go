// Package relay serves the forge's pages on loopback, to the one browser that `forge open` signed in.
package relay

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const (
	defaultPort = 3000
	idleTimeout = 30 * time.Minute
	linkLife    = 10 * time.Minute
)

// Relay listens from the first link until its pages fall idle, so that the port is otherwise free.
type Relay struct {
	mu   sync.Mutex
	site *site
}

// Link returns a URL that signs one browser in, once, and leads to path. pages serves the signed-in requests.
func (r *Relay) Link(wanted model.PageAddress, pages http.Handler, path string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.site; old == nil || !old.serves(wanted) {
		// The old site goes first only if it holds the port that the new one needs.
		if old != nil && old.address.Port == cmp.Or(wanted.Port, defaultPort) {
			old.close()
		}
		listeners, err := listen(wanted.Port)
		if err != nil {
			return "", err
		}
		if old != nil {
			old.close()
		}
		r.site = newSite(model.PageAddress{Host: wanted.Host, Port: listeners[0].Addr().(*net.TCPAddr).Port}, pages, listeners)
	}
	token := rand.Text()
	r.site.addLink(token, path)
	return urlAt(r.site.address, signInPath+token), nil
}

// URL returns the address of path. It needs a browser that is signed in.
func (r *Relay) URL(wanted model.PageAddress, path string) string {
	return urlAt(r.Address(wanted), path)
}

// Address returns where the pages are, or would most likely be.
func (r *Relay) Address(wanted model.PageAddress) model.PageAddress {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.site != nil && r.site.serves(wanted) {
		return r.site.address
	}
	return model.PageAddress{Host: wanted.Host, Port: cmp.Or(wanted.Port, defaultPort)}
}

// Listening reports whether the pages are being served.
func (r *Relay) Listening() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.site != nil && !r.site.closed.Load()
}

// Close frees the port, and signs every browser out.
func (r *Relay) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.site != nil {
		r.site.close()
	}
}

// authorityOf is the address as a browser writes it.
func authorityOf(a model.PageAddress) string {
	if a.Port == 80 {
		return a.Host
	}
	return net.JoinHostPort(a.Host, strconv.Itoa(a.Port))
}

func urlAt(a model.PageAddress, path string) string { return "http://" + authorityOf(a) + path }

func listen(port int) ([]net.Listener, error) {
	listeners, err := ListenOnLoopback(cmp.Or(port, defaultPort))
	for attempt := 0; err != nil && port == 0 && attempt < 10; attempt++ {
		listeners, err = ListenOnLoopback(0)
	}
	if err != nil {
		return nil, problem.Wrap(err, fmt.Sprintf("cannot serve the review page on port %d", cmp.Or(port, defaultPort)),
			"Stop what uses that port, or set FORGE_PORT to another. With FORGE_PORT unset, forge finds a free one.")
	}
	return listeners, nil
}

// ListenOnLoopback takes the port on both loopback addresses. Browsers try IPv6 first,
// and would hand the sign-in link to any other program that listened there.
func ListenOnLoopback(port int) ([]net.Listener, error) {
	v4, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, err
	}
	v6, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: v4.Addr().(*net.TCPAddr).Port})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errors.Join(err, v4.Close())
	}
	if err == nil {
		return []net.Listener{v4, v6}, nil
	}
	return []net.Listener{v4}, nil // This machine has no IPv6.
}
