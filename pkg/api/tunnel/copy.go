package tunnel

import (
	"errors"
	"io"
	"net"
)

// Splice joins a stream to a local connection until both directions have ended.
func Splice(stream net.Conn, local *net.TCPConn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_ = Copy(stream, local)
		_ = stream.Close()
	}()
	if err := Copy(local, stream); err != nil {
		_ = local.Close()
		// The peer may be waiting for its window to open before it sees the close.
		_, _ = io.Copy(io.Discard, stream)
	}
	_ = local.CloseWrite()
	<-sent
	_ = local.Close()
}

// Copy is io.Copy with a buffer that grows while the source fills it. Each write wakes every process
// on the way, the engine's too, so bulk data wants few of them, and an idle connection little memory.
func Copy(to io.Writer, from io.Reader) error {
	for buffer := make([]byte, 16<<10); ; {
		n, readErr := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return readErr
		case n == len(buffer) && n < window/4:
			buffer = make([]byte, 2*n)
		}
	}
}
