// Package relay serves the review page on loopback, to the one browser that `forge open` signed in.
package relay

import (
	"crypto/rand"
	"html/template"
	"net/http"
	"sync"
	"time"

	"forge/pkg/model"
)

const (
	idleTimeout = 30 * time.Minute
	linkLife    = 10 * time.Minute
	// OwnPrefix begins the path of all that is not Gitea's, but for the home page.
	OwnPrefix = "/-/forge/"
)

// Content is what the relay serves to a browser that is signed in.
type Content struct {
	// Forge has Gitea's pages, in which an agent may have put any markup.
	Forge http.Handler
	// Own has the home page and the routes under OwnPrefix, which are not filtered. The user has confirmed a POST to one.
	Own http.Handler
	// Fill returns what fills the slots of one of Gitea's pages. reply has the headers that the page came with.
	Fill func(r *http.Request, reply http.Header) func(Slot) template.HTML
	// InUse reports whether the pages should stay although nobody has asked for one.
	InUse func() bool
}

// Relay listens from the first link until its pages fall idle, so that the port is otherwise free.
type Relay struct {
	mu   sync.Mutex
	site *site
}

// Link returns a URL that signs one browser in, once, and leads to path.
func (r *Relay) Link(wanted model.PageAddress, content Content, path string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.site; old == nil || !old.serves(wanted) {
		// The old site goes first only if it may hold the port that the new one needs.
		if old != nil && (wanted.Port == 0 || wanted.Port == old.address.Port) {
			old.close()
		}
		address := Choose(wanted)
		listeners, err := listen(address.Port)
		if err != nil {
			return "", err
		}
		if old != nil {
			old.close()
		}
		r.site = newSite(address, content, listeners)
	}
	token := rand.Text()
	r.site.addLink(token, path)
	return r.site.address.URL(signInPath + token), nil
}

// Address returns where the pages are, or would be.
func (r *Relay) Address(wanted model.PageAddress) model.PageAddress {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.site != nil && r.site.serves(wanted) {
		return r.site.address
	}
	return Choose(wanted)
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
