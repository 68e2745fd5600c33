// Package ports picks ports for servers that cannot be handed a listener.
package ports

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"syscall"
)

// The system hands out ports from 32768 up, so one of those may be gone by the time that a slow server asks for it.
// Each process begins elsewhere, so that two runs on one machine keep apart.
var (
	first = 10000 + os.Getpid()%40*500
	given atomic.Int32
)

// Free returns a port that nothing listens on, and that no other test is given.
func Free() (int, error) {
	for {
		port := first + int(given.Add(1))
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if err == nil {
			return port, listener.Close()
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return 0, err
		}
	}
}
