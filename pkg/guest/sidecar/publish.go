//go:build linux

package sidecar

import (
	"fmt"
	"net"
	"slices"

	"forge/pkg/api/tunnel"
	"forge/pkg/model"
)

// publish has the service answer at the published ports that are not its own, on both loopback addresses.
func (r *run) publish() string {
	for _, port := range r.Ports {
		if port.Published == 0 || port.Published == port.Target {
			continue
		}
		_ = r.forward(net.IPv6loopback, port.Published, port.Target)
		if err := r.forward(ipv4Loopback(), port.Published, port.Target); err != nil {
			return fmt.Sprintf("cannot have port %d: %v", port.Published, err)
		}
	}
	return ""
}

// mirror has the service's own published ports answer at ::1, because many servers listen on IPv4 alone while localhost is ::1 first.
// It returns those that the service has yet to open. A listener at ::1 would keep it from opening one on every address.
func (r *run) mirror(ports []model.ServicePort) (unopened []model.ServicePort) {
	open, _ := r.container.Serving(r.first)
	for _, port := range ports {
		switch {
		case port.Published != port.Target:
		case slices.Contains(open, port.Target):
			_ = r.forward(net.IPv6loopback, port.Published, port.Target)
		default:
			unopened = append(unopened, port)
		}
	}
	return unopened
}

func ipv4Loopback() net.IP { return net.IPv4(127, 0, 0, 1) }

func (r *run) forward(host net.IP, from, to uint16) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: host, Port: int(from)})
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
				if server, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: ipv4Loopback(), Port: int(to)}); err == nil {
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
