package egress

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"forge/pkg/api/tunnel"
)

func TestATLSConnectionThroughTheTunnelServesManyRequests(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	a, b := net.Pipe()
	outside, inside := tunnel.Outside(a), tunnel.Inside(b)
	defer func() { _, _ = outside.Close(), inside.Close() }()
	go func() {
		if stream, err := outside.Accept(); err == nil {
			serveConn(tls.Server(&bufferedConn{stream, bufio.NewReader(stream)}, certified.TLS), http.NotFoundHandler())
		}
	}()
	stream, err := inside.Open()
	if err != nil {
		t.Fatal(err)
	}
	settings := certified.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	settings.ServerName = "example.com"
	conn := tls.Client(stream, settings)
	replies := bufio.NewReader(conn)
	for i := range 20 {
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n")
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatalf("request %d: %v", i+1, err)
		}
		_ = reply.Body.Close()
	}
}
