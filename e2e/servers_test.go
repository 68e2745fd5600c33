package e2e

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"forge/e2e/internal/ports"
	"forge/e2e/internal/scripted"
)

// startModels serves models that follow a script, until the test ends.
func startModels(t testing.TB, models []scripted.Model, script ...scripted.Step) *scripted.Server {
	t.Helper()
	server, err := scripted.Start(models, script...)
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

// listenOnLoopback takes a free port until the test ends.
func listenOnLoopback(t testing.TB) (_ net.Listener, port int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

// closedPort is one on which nothing listens yet.
func closedPort(t testing.TB) int {
	t.Helper()
	port, err := ports.Free()
	must(t, err)
	return port
}

// acceptEach hands over each connection in turn, until the listener is closed.
func acceptEach(listener net.Listener, take func(net.Conn)) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		take(conn)
	}
}

// trusting gives the user a server's certificate. Images are built with that file too, so it keeps what the machine's own has.
func (u *user) trusting(server *httptest.Server) *user {
	u.Helper()
	own, _ := os.ReadFile(os.Getenv("NODE_EXTRA_CA_CERTS"))
	authorities := filepath.Join(u.TempDir(), "authorities.pem")
	must(u, os.WriteFile(authorities, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), own...), 0o600))
	return u.with("NODE_EXTRA_CA_CERTS=" + authorities)
}

// behindProxy gives the user a proxy that leads every name to one server, whose certificate is for example.com and its subdomains.
func (u *user) behindProxy(server *httptest.Server) *user {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		outside, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer func() { _ = outside.Close() }()
		inside, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(outside, inside); _ = outside.Close() }()
		_, _ = io.Copy(inside, outside)
		_ = inside.Close()
	}))
	u.Cleanup(proxy.Close)
	return u.with("HTTPS_PROXY=" + proxy.URL)
}
