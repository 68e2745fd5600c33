package ports

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
)

// Server answers the streams of guestapi.Preview.
type Server struct {
	List func() []uint16
	// IsDoor reports whether an address is the guest's own, and so leads out of the sandbox.
	IsDoor func(address string) bool
}

// Serve returns when the tunnel ends.
func (s Server) Serve(link net.Listener) {
	for {
		stream, err := link.Accept()
		if err != nil {
			return
		}
		go s.answer(stream)
	}
}

func (s Server) answer(stream net.Conn) {
	defer func() { _ = stream.Close() }()
	var port uint16
	if binary.Read(stream, binary.BigEndian, &port) != nil {
		return
	}
	if port == guestapi.ListPorts {
		_ = json.NewEncoder(stream).Encode(s.List())
		return
	}
	// A server that is told "localhost" takes only one of the two.
	for _, host := range []string{"127.0.0.1", "::1"} {
		address := net.JoinHostPort(host, fmt.Sprint(port))
		if s.IsDoor(address) {
			continue
		}
		if local, err := net.Dial("tcp", address); err == nil {
			_, _ = stream.Write([]byte{guestapi.Connected})
			tunnel.Join(stream, local)
			return
		}
	}
}
