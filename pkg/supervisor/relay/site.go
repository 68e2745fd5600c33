package relay

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"forge/pkg/model"
)

const signInPath = OwnPrefix + "sign-in/"

type link struct {
	path    string
	expires time.Time
}

// site is the relay while it listens. Its cookie dies with it, so whoever takes the port next learns nothing of use.
type site struct {
	address model.PageAddress
	pages   *shield
	secret  string
	server  *http.Server
	// listeners are closed by name, because the server knows of one only once it has begun to serve it.
	listeners []net.Listener
	idle      *time.Timer
	closed    atomic.Bool

	mu    sync.Mutex
	links map[string]link
}

func newSite(address model.PageAddress, content Content, listeners []net.Listener) *site {
	s := &site{address: address, pages: newShield(content), secret: rand.Text(), links: map[string]link{}, listeners: listeners}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	s.idle = time.AfterFunc(idleTimeout, s.closeIfIdle)
	for _, listener := range listeners {
		go func() { _ = s.server.Serve(listener) }()
	}
	return s
}

func (s *site) serves(wanted model.PageAddress) bool {
	return !s.closed.Load() && wanted.Host == s.address.Host && (wanted.Port == 0 || wanted.Port == s.address.Port)
}

func (s *site) closeIfIdle() {
	if s.pages.InUse() && !s.closed.Load() {
		s.idle.Reset(idleTimeout)
		return
	}
	s.close()
}

func (s *site) close() {
	s.closed.Store(true)
	_ = s.server.Close()
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}

func (s *site) addLink(token, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[token] = link{path: path, expires: time.Now().Add(linkLife)}
	s.idle.Reset(idleTimeout)
}

// takeLink still gives the path of a link that has been used.
func (s *site) takeLink(token string) (path string, valid bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, known := s.links[token]
	if known {
		s.links[token] = link{path: found.path}
	}
	return cmp.Or(found.path, "/"), time.Now().Before(found.expires)
}

// cookieName holds the port, because cookies ignore ports and two installs may share the host name.
func (s *site) cookieName() string {
	return cookiePrefix + strings.NewReplacer(":", "_").Replace(s.address.Authority())
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy(s.address))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// A link's host name can carry data too, in the look-up that a browser makes ahead of time.
	w.Header().Set("X-DNS-Prefetch-Control", "off")
	w.Header().Set("Referrer-Policy", "same-origin")
	token, isLink := strings.CutPrefix(r.URL.Path, signInPath)
	switch origin := r.Header.Get("Origin"); {
	case !strings.EqualFold(r.Host, s.address.Authority()):
		// Another name that leads here is a page that has pointed its own DNS at loopback.
		http.Error(w, "This is forge's review page. Run `forge open` to reach it.", http.StatusMisdirectedRequest)
	case origin != "" && origin != s.address.URL("") && !isOwnForm(r), fromAnotherPage(r):
		Notice(w, r, http.StatusForbidden, "this request came from another site", "Run `forge open` to reach the review page.")
	case r.Header.Get("Service-Worker") != "":
		// It would outlast this site, and answer for whichever forge has the port next.
		http.Error(w, "The review page has no service worker.", http.StatusForbidden)
	case strings.HasPrefix(r.URL.Path, assetPrefix):
		serveAsset(w, r)
	case isLink:
		s.signIn(w, r, token)
	case !s.signedIn(r):
		Notice(w, r, http.StatusUnauthorized, "this browser is not signed in", "Run `forge open`, and then reload this page.")
	default:
		// What a tab fetches by itself, to stay live, shows no user.
		if r.Method != http.MethodGet || !strings.HasPrefix(r.URL.Path, OwnPrefix) {
			s.idle.Reset(idleTimeout)
		}
		s.pages.ServeHTTP(w, withoutSignIn(r))
	}
}

// withoutSignIn drops the cookies of every install on this host name, because the pages may be a server's.
func withoutSignIn(r *http.Request) *http.Request {
	passed := r.Clone(r.Context())
	passed.Header.Del("Cookie")
	for _, cookie := range r.Cookies() {
		if !strings.HasPrefix(cookie.Name, cookiePrefix) {
			passed.AddCookie(cookie)
		}
	}
	return passed
}

// isOwnForm reports a form on one of the forge's pages. They ask for no referrer, so the browser withholds their origin too.
func isOwnForm(r *http.Request) bool {
	return r.Header.Get("Origin") == "null" && r.Header.Get("Sec-Fetch-Site") == "same-origin"
}

// fromAnotherPage reports whether the browser says that some other site made the request, even by a link.
func fromAnotherPage(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request, token string) {
	path, valid := s.takeLink(token)
	if !valid && !s.signedIn(r) {
		Notice(w, r, http.StatusUnauthorized, "this link has been used, or has expired", "Run `forge open` for a new one.")
		return
	}
	http.SetCookie(w, &http.Cookie{ // #nosec G124 -- loopback has no TLS
		Name: s.cookieName(), Value: s.secret, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
	http.Redirect(w, r, path, http.StatusSeeOther)
}

func (s *site) signedIn(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(s.cookieName()) {
		if subtle.ConstantTimeCompare([]byte(cookie.Value), []byte(s.secret)) == 1 {
			return true
		}
	}
	return false
}
