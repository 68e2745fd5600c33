//go:build linux

package guest

import (
	"io"
	"net"
	"time"

	"forge/pkg/internal/tunnel"
)

// controlSocket is abstract, so that cleaning /tmp cannot remove it.
const controlSocket = "@forge-guest"

// bridge joins an exec's stdio to the server, which outlives any one tunnel.
func bridge(stdin io.Reader, stdout io.Writer) error {
	server, err := net.Dial("unix", controlSocket)
	// An exec can begin before the container's own process listens.
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
		server, err = net.Dial("unix", controlSocket)
	}
	if err != nil {
		return err
	}
	ended := make(chan error, 2)
	relay := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go relay(server, stdin)
	go relay(stdout, server)
	return <-ended
}

// forward joins each stream of a tunnel to a loopback address. It is how the supervisor reaches the forge.
func forward(address string, stdin io.ReadCloser, stdout io.Writer) error {
	target, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	link := tunnel.Inside(struct {
		io.ReadCloser
		io.Writer
	}{stdin, stdout})
	for {
		stream, err := link.Accept()
		if err != nil {
			return err
		}
		go func() {
			local, err := net.DialTCP("tcp", nil, target)
			if err != nil {
				_ = stream.Close()
				return
			}
			tunnel.Splice(stream, local)
		}()
	}
}
