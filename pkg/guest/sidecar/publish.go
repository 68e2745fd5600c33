//go:build linux

package sidecar

import (
	"fmt"
	"net"
	"slices"

	"forge/pkg/api/tunnel"
)

// publish has the service answer at the published ports that are not its own, on both loopback addresses.
func (r *run) publish() string {
	for _, port := range r.Ports {
		if port.Published == 0 || port.Published == port.Target {
			continue
		}
		_ = r.forward(ipv6(port.Published), ipv4(port.Target))
		if err := r.forward(ipv4(port.Published), ipv4(port.Target)); err != nil {
			return fmt.Sprintf("cannot have port %d: %v", port.Published, err)
		}
	}
	return ""
}

// mirror has the service's own ports answer at both loopback addresses. Many servers listen on one alone,
// while localhost is ::1 first and a service's name is 127.0.0.1.
// It returns those that the service has yet to open. A listener of ours would keep it from opening one on every address.
func (r *run) mirror(ports []uint16) (unopened []uint16) {
	open, _ := r.container.Serving(r.first)
	for _, port := range ports {
		if !slices.Contains(open, port) {
			unopened = append(unopened, port)
		} else if r.forward(ipv6(port), ipv4(port)) != nil {
			_ = r.forward(ipv4(port), ipv6(port))
		}
	}
	return unopened
}

// targets has each port once, or mirror could lead its two addresses to each other.
func (r *run) targets() (ports []uint16) {
	for _, port := range r.Ports {
		if !slices.Contains(ports, port.Target) {
			ports = append(ports, port.Target)
		}
	}
	return ports
}

func ipv4(port uint16) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)} }

func ipv6(port uint16) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv6loopback, Port: int(port)} }

func (r *run) forward(from, to *net.TCPAddr) error {
	listener, err := net.ListenTCP("tcp", from)
	if err != nil {
		return err
	}
	r.published = append(r.published, listener)
	go func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = client.Close() }()
				if server, err := net.DialTCP("tcp", nil, to); err == nil {
					defer func() { _ = server.Close() }()
					tunnel.Splice(halfClosing{client}, server)
				}
			}()
		}
	}()
	return nil
}

// halfClosing closes as a tunnel's stream does, so that a client still gets its reply after the server has finished writing.
type halfClosing struct{ *net.TCPConn }

func (c halfClosing) Close() error { return c.CloseWrite() }
