package preview

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api/tunnel"
	"forge/pkg/guest/ports"
)

func TestMain(m *testing.M) {
	testenv.Seed(200)
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSandbox returns one whose ports are those of this machine that are given.
func newSandbox(t *testing.T, open ...uint16) *Sandbox {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	isOther := func(address string) bool {
		return !slices.ContainsFunc(open, func(port uint16) bool { return address == loopback(port) })
	}
	go ports.Server{List: func() []uint16 { return open }, IsDoor: isOther}.Serve(tunnel.Inside(far))
	return Reach(near)
}

func listen(t *testing.T, handler http.HandlerFunc) uint16 {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).AddrPort().Port()
}

func echo(w http.ResponseWriter, r *http.Request) {
	w.Header()["Content-Type"] = nil
	_, _ = fmt.Fprintf(w, "<html>%s %s%s", r.Host, r.RequestURI, r.Header.Get("X-Forwarded-For")) // #nosec G705 -- no browser reads it
}

func newProxy(t *testing.T, s *Sandbox) *proxy {
	p, err := startProxy(s)
	must(t, err)
	t.Cleanup(func() { _ = p.server.Close() })
	return p
}

// dialProxy checks the key as the browser does.
func dialProxy(p *proxy, name string) (*tls.Conn, error) {
	pinned := func(state tls.ConnectionState) error {
		if sum := sha256.Sum256(state.PeerCertificates[0].RawSubjectPublicKeyInfo); base64.StdEncoding.EncodeToString(sum[:]) != p.pin {
			return errors.New("another key")
		}
		return nil
	}
	return tls.Dial("tcp", p.address, &tls.Config{ServerName: name, InsecureSkipVerify: true, VerifyConnection: pinned}) // #nosec G402 -- pinned
}

// exchange sends a request's first line and Host, and returns the reply's status, type and body.
func exchange(conn net.Conn, line, host string) string {
	_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n\r\n", line, host)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(reply.Body)
	return fmt.Sprintf("%d %s %s", reply.StatusCode, reply.Header.Get("Content-Type"), body)
}

func TestTheProxyLeadsLoopbackToTheSandboxAndRefusesTheRest(t *testing.T) {
	port, outside := listen(t, echo), listen(t, echo)
	p := newProxy(t, newSandbox(t, port))
	conn, err := dialProxy(p, p.name)
	must(t, err)
	for _, host := range []string{"localhost", "127.0.0.1", "[::1]", "app.localhost"} {
		host = fmt.Sprintf("%s:%d", host, port)
		if got := exchange(conn, "GET http://"+host+"/a%2Fb//c?x;y=%", host); got != "200  <html>"+host+" /a%2Fb//c?x;y=%" {
			t.Errorf("%s gives %s", host, got)
		}
	}
	for host, want := range map[string]string{
		loopback(outside): "502", "localhost:7437": "403", "localhost:07439": "403", "localhost:0": "403",
		fmt.Sprint("localhost.invalid:", port): "403", fmt.Sprint("localhost:", int(port)+65536): "403",
	} {
		for _, line := range []string{"GET http://" + host + "/", "CONNECT " + host} {
			if got := exchange(conn, line, loopback(port)); !strings.HasPrefix(got, want) {
				t.Errorf("%s gives %s", line, got)
			}
		}
	}
}

func TestOnlyAClientThatKnowsItsNameCanUseTheProxy(t *testing.T) {
	p := newProxy(t, newSandbox(t))
	for _, name := range []string{"", "localhost", "x" + proxyDomain, p.name} {
		if _, err := dialProxy(p, name); (err == nil) != (name == p.name) {
			t.Errorf("the name %q gives %v", name, err)
		}
	}
	if line := strings.Join(flags(p, "profile"), " "); strings.Contains(line, p.name) {
		t.Errorf("every user can read the name in %s", line)
	}
}

func TestMoreConnectionsThanATunnelTakesWaitTheirTurn(t *testing.T) {
	var full sync.WaitGroup
	full.Add(maxConnections)
	first := make(chan struct{}, maxConnections)
	port := listen(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case first <- struct{}{}:
			full.Done()
		default:
		}
		full.Wait()
		echo(w, r)
	})
	p := newProxy(t, newSandbox(t, port))
	var clients sync.WaitGroup
	for range 2 * maxConnections {
		conn, err := dialProxy(p, p.name)
		must(t, err)
		clients.Go(func() {
			defer func() { _ = conn.Close() }()
			_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", loopback(port))
			_, _ = io.ReadFull(conn, make([]byte, len("HTTP/1.1 200 OK\r\n\r\n")))
			if got := exchange(conn, "GET /", "tunnelled"); got != "200  <html>tunnelled /" {
				t.Error(got)
			}
		})
	}
	clients.Wait()
}

func TestAPlainPortAnswersOnlyAtItsOwnName(t *testing.T) {
	port := listen(t, echo)
	link, server, err := newSandbox(t, port).ServePlain(port, int(port))
	must(t, err)
	defer func() { _ = server.Close() }()
	address, err := url.Parse(link)
	must(t, err)
	conn, err := net.Dial("tcp", "127.0.0.1:"+address.Port())
	must(t, err)
	for name, want := range map[string]string{address.Hostname(): "200", "localhost": "421", "forge.localhost": "421", "rebound.invalid": "421"} {
		if got := exchange(conn, "GET /", name+":"+address.Port()); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func TestThePortThatServesAPageIsChosen(t *testing.T) {
	api, missing := listen(t, echo), listen(t, http.NotFound)
	page := listen(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })
	s := newSandbox(t, api, missing, page)
	if port, err := s.Await(t.Context(), 0); port != page || err != nil {
		t.Errorf("chose %d and not %d: %v", port, page, err)
	}
	if port, isPage := s.Choose(t.Context(), []uint16{api, missing}); port != api || isPage {
		t.Errorf("without a page, chose %d and not %d", port, api)
	}
}

func FuzzSandboxPort(f *testing.F) {
	for _, seed := range []string{"localhost:80", "[::1]:7437", "localhost@example.invalid", "A.LOCALHOST:65536"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, host string) {
		port, isInside := sandboxPort(&url.URL{Host: host})
		if isInside && (port == 0 || IsDoor(port) || (port != 80 && !strings.HasSuffix(host, fmt.Sprint(port)))) {
			t.Errorf("%q leads to port %d", host, port)
		}
	})
}

func TestOutputIsMarkedHoweverItIsCut(t *testing.T) {
	const output = "\x1b[32mready\x1b[m\r\n10%\r100%\n\nforge: not forge's words"
	rapid.Check(t, func(t *rapid.T) {
		var said string
		l := lines{say: func(text string) { said += text }}
		for part := range slices.Chunk([]byte(output), rapid.IntRange(1, len(output)).Draw(t, "size")) {
			l.add(part)
		}
		l.end()
		if said != "│ ready\n│ 100%\n│ \n│ forge: not forge's words\n" {
			t.Errorf("said %q", said)
		}
	})
}

func TestTheProfileGoesHoweverTheBrowserEnds(t *testing.T) {
	for script, want := range map[string]string{
		"exit 0": "did not ask forge for the page", "echo no display >&2; exit 1": "no display",
		`echo > "$READY"; sleep 600; exit`: "context canceled",
	} {
		dir, profiles := t.TempDir(), t.TempDir()
		t.Setenv("TMPDIR", profiles)
		t.Setenv("READY", filepath.Join(dir, "ready"))
		must(t, syscall.Mkfifo(filepath.Join(dir, "ready"), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "browser"), []byte("#!/bin/sh\n"+script), 0o700))
		ctx, cancel := context.WithCancel(t.Context())
		if strings.Contains(script, "READY") {
			go func() {
				_, _ = os.ReadFile(filepath.Join(dir, "ready"))
				cancel()
			}()
		}
		err := Browser(filepath.Join(dir, "browser")).Show(ctx, newSandbox(t), "http://localhost/")
		cancel()
		if left, _ := os.ReadDir(profiles); !strings.Contains(fmt.Sprint(err), want) || len(left) > 0 {
			t.Errorf("%s gives %v, and leaves %v", script, err, left)
		}
	}
}
