// Package preview shows a sandbox's pages in a browser on the user's machine.
package preview

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
)

const (
	// maxConnections stays below the number of streams at which a tunnel is dropped. The next ones wait.
	maxConnections = 192
	// maxStreams also counts those that only this end has closed, since the guest can still fill their buffers.
	maxStreams = 3 * maxConnections
	// maxHeader is Chromium's own limit. With that of net/http, a server could make each connection hold 10 MB.
	maxHeader   = 256 << 10
	maxIdle     = 32
	maxPortList = 64 << 10
)

// quiet takes what net/http would log, some of which is the sandbox's text.
var quiet = log.New(io.Discard, "", 0)

// Sandbox reaches the ports of one sandbox, and nothing else. It trusts nothing that comes from there.
type Sandbox struct {
	link      *tunnel.Tunnel
	slots     *semaphore.Weighted
	transport *http.Transport
}

// Reach takes the Data of a guestapi.Preview. Closing that ends every connection.
func Reach(data io.ReadWriteCloser) *Sandbox {
	s := &Sandbox{link: tunnel.Outside(data), slots: semaphore.NewWeighted(maxConnections)}
	s.transport = &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			target, err := netip.ParseAddrPort(address)
			if err != nil {
				return nil, err
			}
			return s.dial(ctx, target.Port())
		},
		DisableCompression: true, MaxIdleConns: maxIdle, MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: time.Minute,
		MaxResponseHeaderBytes: maxHeader,
	}
	return s
}

// IsDoor reports whether a port is one of the sandbox's ways out.
func IsDoor(port uint16) bool {
	return slices.Contains([]string{guestapi.DoorAddress, guestapi.ProxyAddress}, loopback(port))
}

func loopback(port uint16) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// stream holds one of the slots until it is closed.
type stream struct {
	net.Conn
	release func()
}

func (s stream) Close() error {
	defer s.release()
	return s.Conn.Close()
}

// ask opens a stream for a port, and has read take the guest's answer.
func (s *Sandbox) ask(ctx context.Context, port uint16, read func(io.Reader) error) (net.Conn, error) {
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if s.link.Streams() >= maxStreams {
		s.slots.Release(1)
		return nil, errors.New("the sandbox holds on to too many closed connections")
	}
	conn, err := s.link.Open()
	if err != nil {
		s.slots.Release(1)
		return nil, err
	}
	opened := stream{conn, sync.OnceFunc(func() { s.slots.Release(1) })}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if err = binary.Write(conn, binary.BigEndian, port); err == nil {
		err = read(conn)
	}
	if err != nil {
		_ = opened.Close()
		return nil, err
	}
	return opened, nil
}

func (s *Sandbox) dial(ctx context.Context, port uint16) (net.Conn, error) {
	if IsDoor(port) || port == guestapi.ListPorts {
		return nil, fmt.Errorf("port %d is forge's own", port)
	}
	return s.ask(ctx, port, func(answer io.Reader) error {
		if _, err := io.ReadFull(answer, make([]byte, 1)); err != nil {
			return fmt.Errorf("nothing listens on port %d in the sandbox", port)
		}
		return nil
	})
}

// Listens reports whether a port takes connections.
func (s *Sandbox) Listens(ctx context.Context, port uint16) bool {
	conn, err := s.dial(ctx, port)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Ports returns those that the sandbox's own programs listen on, in order.
func (s *Sandbox) Ports(ctx context.Context) (ports []uint16, err error) {
	conn, err := s.ask(ctx, guestapi.ListPorts, func(answer io.Reader) error {
		return json.NewDecoder(io.LimitReader(answer, maxPortList)).Decode(&ports)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the sandbox's ports: %w", err)
	}
	return ports, conn.Close()
}

// forward passes a request to a port as the browser made it, Host included.
func (s *Sandbox) forward(w http.ResponseWriter, r *http.Request, port uint16) {
	w.Header()["Content-Type"] = nil // Otherwise net/http guesses one where the server gave none.
	proxy := httputil.ReverseProxy{
		Transport: s.transport, ErrorLog: quiet, FlushInterval: 10 * time.Millisecond,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", loopback(port), r.In.URL.RawQuery
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			w.Header().Set("Refresh", "2") // A dev server that restarts is back soon.
			http.Error(w, "forge: "+err.Error(), http.StatusBadGateway)
		},
	}
	proxy.ServeHTTP(w, r)
}
