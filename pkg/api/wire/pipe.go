package wire

import (
	"context"
	"io"
	"net"
)

// Pipe joins the call's two Data streams into one connection. Nothing else may receive from c.
func (c *Conn) Pipe(ctx context.Context) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, c.ReceiveStream(ctx))
		_ = far.Close()
	}()
	go func() { _ = c.SendStream(far) }()
	return near
}

// Writer returns a writer that sends each write as one frame.
func (c *Conn) Writer(kind Kind) io.Writer { return frameWriter{c, kind} }

type frameWriter struct {
	conn *Conn
	kind Kind
}

func (w frameWriter) Write(p []byte) (int, error) { return len(p), w.conn.Send(w.kind, p) }

// Stream returns a feed that sends what write writes, as SendStream does.
func Stream(write func(context.Context, io.Writer) error) func(context.Context, *Conn) error {
	return func(ctx context.Context, conn *Conn) error {
		r, w := io.Pipe()
		defer func() { _ = r.Close() }()
		go func() { _ = w.CloseWithError(write(ctx, w)) }()
		return conn.SendStream(r)
	}
}
