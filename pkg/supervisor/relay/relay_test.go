package relay

import (
	"fmt"
	"html/template"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

var secretPage = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") })

// contentOf has pages for Gitea's and for forge's own, and fills a slot with its description.
func contentOf(pages http.Handler) Content {
	fill := func(*http.Request, http.Header) func(Slot) template.HTML { return describeSlot }
	return Content{Forge: pages, Own: pages, Fill: fill, InUse: func() bool { return false }}
}

func describeSlot(slot Slot) template.HTML {
	return template.HTML(fmt.Sprint("<forge-panel>", slot, "</forge-panel>")) //nolint:gosec // the test's own values
}

// takePort holds a port that was free.
func takePort(t *testing.T) (net.Listener, model.PageAddress) {
	t.Helper()
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, model.PageAddress{Host: "forge.localhost", Port: listener.Addr().(*net.TCPAddr).Port}
}

// testRelay is a relay on a port of the test's own.
type testRelay struct {
	Relay
	address model.PageAddress
}

func newTestRelay(t *testing.T) *testRelay {
	t.Helper()
	listener, address := takePort(t)
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	r := &testRelay{address: address}
	t.Cleanup(r.Close)
	return r
}

// newLink returns the path of a new sign-in link.
func (r *testRelay) newLink(t *testing.T) string {
	t.Helper()
	text, err := r.Link(r.address, contentOf(secretPage), "/pulls/1")
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host != r.address.Authority() {
		t.Fatalf("the link is %s, %v", text, err)
	}
	return parsed.Path
}

// get sends headers such as "Origin: null", and checks the status, the policy, and that only a 200 shows the page.
func (r *testRelay) get(t *testing.T, status int, path string, headers ...string) http.Header {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1:"+strconv.Itoa(r.address.Port)+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Host", r.address.Authority())
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	req.Host = req.Header.Get("Host")
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = res.Body.Close() }()
	body, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != status || (string(body) == "the page") != (status == http.StatusOK) {
		t.Errorf("%s with %q: got %d %q, %v; want %d", path, headers, res.StatusCode, body, err, status)
	}
	policy := res.Header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'self';") || strings.Contains(policy, "*") ||
		strings.Contains(strings.ReplaceAll(policy, r.address.URL("/"), ""), "http") {
		t.Errorf("%s has the policy %q", path, policy)
	}
	return res.Header
}

// signIn follows a link, and returns the header that a browser would send from then on.
func (r *testRelay) signIn(t *testing.T, link string) string {
	t.Helper()
	header := r.get(t, http.StatusSeeOther, link)
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || header.Get("Location") != "/pulls/1" {
		t.Fatalf("signing in gave %v, %v", header, err)
	}
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

func TestALinkSignsInOneBrowserOnce(t *testing.T) {
	r := newTestRelay(t)
	first, second := r.newLink(t), r.newLink(t)
	r.get(t, http.StatusUnauthorized, "/")
	r.get(t, http.StatusUnauthorized, signInPath)
	r.get(t, http.StatusUnauthorized, first+"A")
	cookie := r.signIn(t, first)
	r.get(t, http.StatusUnauthorized, first)
	if again := r.get(t, http.StatusSeeOther, first, cookie); again.Get("Location") != "/pulls/1" {
		t.Errorf("a used link led the browser that is signed in to %q", again.Get("Location"))
	}
	r.get(t, http.StatusUnauthorized, "/", cookie+"A")
	r.get(t, http.StatusOK, "/", r.signIn(t, second))
	r.get(t, http.StatusOK, "/", cookie)
}

func TestALinkExpires(t *testing.T) {
	r := newTestRelay(t)
	r.newLink(t)
	r.site.mu.Lock()
	r.site.links["old"] = link{path: "/pulls/1", expires: time.Now().Add(-time.Hour)}
	r.site.links["new"] = link{path: "/pulls/1", expires: time.Now().Add(time.Hour)}
	r.site.mu.Unlock()
	r.get(t, http.StatusUnauthorized, signInPath+"old")
	r.signIn(t, signInPath+"new")
}

func TestOtherNamesAndSitesAreTurnedAway(t *testing.T) {
	r := newTestRelay(t)
	cookie, unused, port := r.signIn(t, r.newLink(t)), r.newLink(t), ":"+strconv.Itoa(r.address.Port)
	for header, status := range map[string]int{
		"Host: FORGE.localhost" + port:          http.StatusOK,
		"Origin: http://forge.localhost" + port: http.StatusOK,
		"Sec-Fetch-Site: same-origin":           http.StatusOK,
		"Sec-Fetch-Site: none":                  http.StatusOK,
		"Host: other.test" + port:               http.StatusMisdirectedRequest,
		"Host: localhost" + port:                http.StatusMisdirectedRequest,
		"Host: forge.localhost":                 http.StatusMisdirectedRequest,
		"Origin: http://other.test":             http.StatusForbidden,
		"Origin: http://forge.localhost:1":      http.StatusForbidden,
		"Origin: null":                          http.StatusForbidden,
		"Sec-Fetch-Site: same-site":             http.StatusForbidden,
		"Sec-Fetch-Site: cross-site":            http.StatusForbidden,
	} {
		r.get(t, status, "/", cookie, header)
		if status != http.StatusOK {
			r.get(t, status, unused, header)
		}
	}
	r.signIn(t, unused)
}

func TestClosingFreesThePortAndSignsBrowsersOut(t *testing.T) {
	r := newTestRelay(t)
	cookie, unused := r.signIn(t, r.newLink(t)), r.newLink(t)
	r.get(t, http.StatusOK, "/", cookie)
	if r.Close(); r.Listening() {
		t.Error("it is still listening")
	}
	fresh := r.newLink(t)
	r.get(t, http.StatusUnauthorized, "/", cookie)
	r.get(t, http.StatusUnauthorized, unused)
	r.get(t, http.StatusOK, "/", r.signIn(t, fresh))
}

func TestAPortInUseIsNamed(t *testing.T) {
	holder, address := takePort(t)
	r := &testRelay{address: address}
	defer r.Close()
	_, err := r.Link(address, contentOf(secretPage), "/")
	if err == nil || !strings.Contains(err.Error(), "port "+strconv.Itoa(address.Port)) || !strings.Contains(problem.From(err).Remedy, "FORGE_PORT") || r.Listening() {
		t.Errorf("got %v", err)
	}
	if err := holder.Close(); err != nil {
		t.Fatal(err)
	}
	r.signIn(t, r.newLink(t))
}

func TestThePagesGetNoSignInCookieAndLeaveNoWorker(t *testing.T) {
	r := newTestRelay(t)
	if _, err := r.Link(r.address, contentOf(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Got", req.Header.Get("Cookie"))
		secretPage(w, req)
	})), "/"); err != nil {
		t.Fatal(err)
	}
	cookie := r.signIn(t, r.newLink(t))
	if got := r.get(t, http.StatusOK, "/", cookie+"; lang=en; "+cookiePrefix+"other=secret").Get("Got"); got != "lang=en" {
		t.Errorf("the pages got the cookies %q", got)
	}
	r.get(t, http.StatusForbidden, "/worker.js", cookie, "Service-Worker: script")
}

func TestTheFirstFreePortIsChosen(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", ":0"} {
		holder, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		port := holder.Addr().(*net.TCPAddr).Port
		if got := firstFree(port, port+9); got == port {
			t.Errorf("the port of a server on %s was chosen", address)
		}
		if err := holder.Close(); err != nil {
			t.Fatal(err)
		}
		if got := firstFree(port, port+9); got != port {
			t.Errorf("got %d, though %d is free", got, port)
		}
	}
}

func TestOnlyAUserOrWorkKeepsThePagesUp(t *testing.T) {
	r, content := newTestRelay(t), contentOf(secretPage)
	var inUse atomic.Bool
	content.InUse = inUse.Load
	if _, err := r.Link(r.address, content, "/"); err != nil {
		t.Fatal(err)
	}
	cookie := r.signIn(t, r.newLink(t))
	for path, counts := range map[string]bool{"/": true, "/forge/r": true, OwnPrefix + "events": false} {
		r.site.idle.Stop()
		if r.get(t, http.StatusOK, path, cookie); r.site.idle.Stop() != counts {
			t.Errorf("%s put the end off: %t", path, !counts)
		}
	}
	for _, busy := range []bool{true, false} {
		inUse.Store(busy)
		if r.site.closeIfIdle(); r.Listening() != busy || r.site.idle.Stop() != busy {
			t.Errorf("with work under way (%t), the pages stayed: %t", busy, r.Listening())
		}
	}
}
