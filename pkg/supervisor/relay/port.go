package relay

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// With no port set, the page has the first of these that is free. No dev server defaults to one of them.
// The choice needs no record: a link that is printed before the page is served names the port that it will get.
const firstPort, lastPort = 7438, 7499

// Choose returns the address at which the pages would be served now.
func Choose(wanted model.PageAddress) model.PageAddress {
	if wanted.Port == 0 {
		wanted.Port = firstFree(firstPort, lastPort)
	}
	return wanted
}

// firstFree returns last if none is.
func firstFree(first, last int) int {
	for first < last && isTaken(first) {
		first++
	}
	return first
}

// isTaken tries the wildcard addresses too, because macOS would let forge take loopback from a server on one of those.
// It binds and never listens, so it neither disturbs a server nor wakes a firewall.
func isTaken(port int) bool {
	return isBound(syscall.AF_INET, &syscall.SockaddrInet4{Port: port}) ||
		isBound(syscall.AF_INET, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) ||
		isBound(syscall.AF_INET6, &syscall.SockaddrInet6{Port: port}) ||
		isBound(syscall.AF_INET6, &syscall.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}})
}

func isBound(family int, address syscall.Sockaddr) bool {
	// A process that is started meanwhile must not inherit the socket.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(socket) }()
	_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	return errors.Is(syscall.Bind(socket, address), syscall.EADDRINUSE)
}

func listen(port int) ([]net.Listener, error) {
	listeners, err := ListenOnLoopback(port)
	if err != nil {
		return nil, problem.Wrap(err, fmt.Sprintf("cannot serve the review page on port %d", port),
			"Stop what uses that port, or set FORGE_PORT to another. With FORGE_PORT unset, forge finds a free one.")
	}
	return listeners, nil
}

// ListenOnLoopback takes the port on both loopback addresses. Browsers try IPv6 first,
// and would hand the sign-in link to any other program that listened there.
func ListenOnLoopback(port int) ([]net.Listener, error) {
	if port != 0 && isTaken(port) {
		return nil, syscall.EADDRINUSE
	}
	v4, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, err
	}
	v6, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: v4.Addr().(*net.TCPAddr).Port})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errors.Join(err, v4.Close())
	}
	if err == nil {
		return []net.Listener{v4, v6}, nil
	}
	return []net.Listener{v4}, nil // This machine has no IPv6.
}
