package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// Both are loopback, so no test leaves this machine. The door is told that the first is public.
const (
	public  = "127.0.0.2"
	private = "127.0.0.1"
)

// world is a door, with servers and a DNS of the test's own behind it.
type world struct {
	*testing.T
	*Door
	stop   context.CancelFunc
	client *http.Client
	proxy  *url.URL
	// port is where both addresses listen, and sites signs their certificates.
	port  uint16
	sites model.Authority
	mux   *http.ServeMux

	lock     sync.Mutex
	answers  map[string][]string
	resolved []string
	arrived  []*http.Request
	events   []model.Event
}

// newWorld fills {port} into grants and into what setUp gives. A name with "private" in it is at the private address.
func newWorld(t *testing.T, grants string, setUp ...func(*world, *Session)) *world {
	t.Helper()
	w := &world{T: t, mux: http.NewServeMux(), answers: map[string][]string{}, sites: must(NewAuthority())}
	w.listen()
	authorities := filepath.Join(t.TempDir(), "sites.pem")
	if err := os.WriteFile(authorities, []byte(authorityPEM(w.sites)), 0o600); err != nil {
		t.Fatal(err)
	}
	session := Session{
		Name: "ann", Policy: grant.Policy{Grants: w.grants(grants)}, Wanted: func(grant.Grant) {},
		Keys: model.Secrets{Authority: must(NewAuthority()), Network: model.Network{CAFiles: []string{authorities}}, Sources: model.Registries{}},
		Defaults: func() registry.Defaults {
			defaults, _ := registry.ParseDefaults(w.fill("npm https://npm.test:{port}\ngo https://go.test:{port}\nsumdb sum.test\nmaven https://maven.test/m2\n"))
			return defaults
		},
	}
	for _, change := range setUp {
		change(w, &session)
	}
	add := func(event model.Event) { w.locked(func() { w.events = append(w.events, event) }) }
	open, stop := context.WithCancel(t.Context())
	w.Door, w.stop = New(open, session, Recorder{Every: add, Sample: add, Closed: func() *refusal.Refusal { return nil }}), stop
	w.resolver, w.isPublic = &net.Resolver{PreferGo: true, Dial: w.dialDNS}, func(address netip.Addr) bool { return address.Unmap().String() == public }
	front := httptest.NewServer(w.Handler(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(reply, "the gateway") })))
	t.Cleanup(front.Close)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(authorityPEM(session.Keys.Authority) + authorityPEM(w.sites)))
	w.proxy = must(url.Parse(front.URL))
	w.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(w.proxy), TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) locked(do func()) {
	w.lock.Lock()
	defer w.lock.Unlock()
	do()
}

func (w *world) fill(text string) string {
	return strings.ReplaceAll(text, "{port}", fmt.Sprint(w.port))
}

func (w *world) grants(text string) []grant.Grant { return must(grant.ParseList(w.fill(text))) }

func (w *world) listen() {
	var listeners [2]net.Listener
	for attempt := 0; listeners[1] == nil; attempt++ {
		var err error
		listeners[0] = must(net.Listen("tcp", private+":0"))
		w.port = listeners[0].Addr().(*net.TCPAddr).AddrPort().Port()
		if listeners[1], err = net.Listen("tcp", w.fill(public+":{port}")); err != nil && (listeners[0].Close() != nil || attempt == 10) {
			w.Fatalf("cannot listen on %s (on a Mac, add it as an alias of lo0): %v", public, err)
		}
	}
	signer := must(loadAuthority(w.sites))
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: dialTimeout, Handler: http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		w.locked(func() { w.arrived = append(w.arrived, r) })
		if _, pattern := w.mux.Handler(r); pattern != "" || r.URL.Path == "/robots.txt" {
			w.mux.ServeHTTP(reply, r)
		} else {
			reply.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(reply, "%s %s at %s", r.Method, r.RequestURI, r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP) // #nosec G705 -- a test's
		}
	})}
	for _, listener := range listeners {
		settings := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if hello.ServerName == "" {
				hello.ServerName = listener.Addr().(*net.TCPAddr).IP.String()
			}
			return signer.serving(grant.Target{Host: hello.ServerName})
		}}
		go func() { _ = server.Serve(tls.NewListener(listener, settings)) }()
	}
	w.Cleanup(func() { _ = server.Close() })
}

// dialDNS answers one query. A name in answers gets each of those in turn, and the last from then on.
func (w *world) dialDNS(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer func() { _ = server.Close() }()
		var message dnsmessage.Message
		query := make([]byte, 1024)
		if n, err := server.Read(query); err != nil || message.Unpack(query[2:n]) != nil {
			return
		}
		question := message.Questions[0]
		name, address := strings.TrimSuffix(question.Name.String(), "."), public
		if strings.Contains(name, "private") {
			address = private
		}
		message.Response, message.Authoritative, message.Additionals = true, true, nil
		if question.Type == dnsmessage.TypeA && !strings.Contains(name, "unknown") {
			w.locked(func() {
				if w.resolved = append(w.resolved, name); len(w.answers[name]) > 0 {
					address, w.answers[name] = w.answers[name][0], w.answers[name][min(1, len(w.answers[name])-1):]
				}
			})
			message.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: netip.MustParseAddr(address).As4()},
			}}
		}
		packed := must(message.Pack())
		_, _ = server.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...)) // #nosec G115 -- one short answer
	}()
	return client, nil
}

// do returns the status and the body, or the error. request is a method and a URL, and headers are names and values.
func (w *world) do(request string, headers ...string) string {
	method, address, _ := strings.Cut(w.fill(request), " ")
	r := must(http.NewRequestWithContext(w.Context(), method, address, nil))
	for pair := range slices.Chunk(headers, 2) {
		if pair[0] == "body" {
			r.Body = io.NopCloser(strings.NewReader(pair[1]))
		} else if r.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	reply, err := w.client.Do(r)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	return fmt.Sprintf("=%d %s %v %v", reply.StatusCode, body, err, reply.Header)
}

func (w *world) has(text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if absent, isNegated := strings.CutPrefix(w.fill(phrase), "not "); strings.Contains(text, absent) == isNegated {
			w.Errorf("want %q in: %.600s", phrase, text)
		}
	}
}

// seen lists the requests that reached a server since the last call, with their headers.
func (w *world) seen() (lines string) {
	w.locked(func() {
		for _, r := range w.arrived {
			lines += fmt.Sprintln(r.Method, r.Host+r.RequestURI, r.Header)
		}
		w.arrived = nil
	})
	return lines
}

func (w *world) sawNothing() {
	w.Helper()
	if lines := w.seen(); lines != "" {
		w.Errorf("a server was reached: %s", lines)
	}
}

func (w *world) logged() (lines string) {
	w.locked(func() {
		for _, event := range w.events {
			lines += fmt.Sprintln(event.Kind, event.Target, event.Grant)
		}
	})
	return lines
}

func (w *world) redirects(pattern, to string) {
	w.mux.Handle(pattern, http.RedirectHandler(w.fill(to), http.StatusFound))
}

func (w *world) serves(pattern string, status int, body string, headers ...string) {
	w.mux.HandleFunc(pattern, func(reply http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			reply.Header().Set(pair[0], pair[1])
		}
		reply.WriteHeader(status)
		_, _ = io.WriteString(reply, w.fill(body))
	})
}

func approval(mode grant.Approval) func(*world, *Session) {
	return func(_ *world, session *Session) { session.Policy.Approval = mode }
}

func (w *world) change(edit func(grant.Policy, ...grant.Grant) grant.Policy, grants string) {
	policy, _ := w.current()
	w.Update(edit(policy, w.grants(grants)...), w.session.Keys.Sources)
}
