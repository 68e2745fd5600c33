//go:build linux

package guest

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"forge/pkg/api/tunnel"
)

// controlSocket is abstract, so that cleaning /tmp cannot remove it.
const controlSocket = "@forge-guest"

// dialServer waits, because an exec or a sidecar can begin before the sandbox's own process listens.
func dialServer() (net.Conn, error) {
	server, err := net.Dial("unix", controlSocket)
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
		server, err = net.Dial("unix", controlSocket)
	}
	return server, err
}

// bridge hands the stdin and stdout of an exec to the server, as a tunnel. The server outlives any one tunnel.
func bridge() error {
	server, err := dialServer()
	if err != nil {
		return err
	}
	if _, _, err := server.(*net.UnixConn).WriteMsgUnix([]byte{0}, syscall.UnixRights(syscall.Stdin, syscall.Stdout), nil); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, server)
	return err
}

// lentStdio is the stdio of a bridge, which exits when it is closed.
type lentStdio struct {
	in, out *os.File
	bridge  *net.UnixConn
}

// borrowStdio takes what a bridge sends. Reading it directly saves a process on the way of every byte.
func borrowStdio(bridge *net.UnixConn) (*lentStdio, error) {
	control := make([]byte, syscall.CmsgSpace(2*4))
	_, size, _, _, err := bridge.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := syscall.ParseSocketControlMessage(control[:size])
	var fds []int
	if len(messages) == 1 {
		fds, err = syscall.ParseUnixRights(&messages[0])
	}
	if len(fds) != 2 {
		return nil, errors.Join(errors.New("the bridge sent no stdio"), err, bridge.Close())
	}
	// Only a file that is non-blocking when it is opened can be closed under a read.
	err = errors.Join(syscall.SetNonblock(fds[0], true), syscall.SetNonblock(fds[1], true))
	lent := &lentStdio{in: os.NewFile(uintptr(fds[0]), "stdin"), out: os.NewFile(uintptr(fds[1]), "stdout"), bridge: bridge}
	if err != nil {
		return nil, errors.Join(err, lent.Close())
	}
	go func() {
		// The engine takes the exec to be over once the bridge has gone.
		_, _ = io.Copy(io.Discard, bridge)
		_ = lent.Close()
	}()
	return lent, nil
}

func (s *lentStdio) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *lentStdio) Write(p []byte) (int, error) { return s.out.Write(p) }
func (s *lentStdio) Close() error                { return errors.Join(s.in.Close(), s.out.Close(), s.bridge.Close()) }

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
