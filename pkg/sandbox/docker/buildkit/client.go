// Package buildkit is a client for the BuildKit inside a Docker engine, with the little gRPC and protobuf that this takes.
// The field numbers are those of BuildKit's control.proto.
//
// The engine's /build would be simpler. But with the containerd image store it asks a registry for each FROM before it
// looks at the engine's own images, and it keeps a build's arguments, such as a proxy's password, in the build history.
package buildkit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
)

const (
	controlService = "/moby.buildkit.v1.Control/"
	contentType    = "application/grpc"
	statusHeader   = "Grpc-Status"
	maxMessage     = 64 << 20
)

// Client is a connection to BuildKit.
type Client struct{ conn *http.ClientConn }

// Connect takes over a connection on which BuildKit may speak HTTP/2, and fails unless it answers.
func Connect(ctx context.Context, conn net.Conn) (*Client, error) {
	transport := http.Transport{
		Protocols:   plainHTTP2(),
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	opened, err := transport.NewClientConn(ctx, "http", "buildkit:80")
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	client := &Client{conn: opened}
	if err := client.call(ctx, "ListWorkers", nil, ignore); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}

// Close ends the connection, and whatever runs for it.
func (c *Client) Close() error { return c.conn.Close() }

func plainHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

func ignore(fields) error { return nil }

// call sends one request, and passes on each reply.
func (c *Client) call(ctx context.Context, method string, request message, receive func(fields) error) error {
	return c.stream(ctx, method, nil, bytes.NewReader(frame(request)), receive)
}

// stream sends frames for as long as there are any, and passes on each reply.
func (c *Client) stream(ctx context.Context, method string, metadata http.Header, frames io.Reader, receive func(fields) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://buildkit"+controlService+method, frames)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {contentType}, "Te": {"trailers"}}
	maps.Copy(request.Header, metadata)
	response, err := c.conn.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("BuildKit answers %s", response.Status)
	}
	if err := readFrames(response.Body, receive); err != nil {
		return err
	}
	// A call that fails before any reply has its outcome in the header.
	outcome := response.Trailer
	if outcome.Get(statusHeader) == "" {
		outcome = response.Header
	}
	if outcome.Get(statusHeader) == "0" {
		return nil
	}
	escaped := outcome.Get("Grpc-Message")
	text, _ := url.PathUnescape(escaped)
	return errors.New(cmp.Or(text, escaped, "BuildKit ended the call and gave no reason"))
}

// frame puts before a message that it is not compressed, and its length.
func frame(m message) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(m))), m...) // #nosec G115 -- forge's messages are small
}

func readFrames(frames io.Reader, receive func(fields) error) error {
	for {
		var head [5]byte
		if _, err := io.ReadFull(frames, head[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size := binary.BigEndian.Uint32(head[1:])
		if head[0] != 0 || size > maxMessage {
			return errMalformed
		}
		encoded := make(message, size)
		if _, err := io.ReadFull(frames, encoded); err != nil {
			return err
		}
		decoded, err := decode(encoded)
		if err == nil {
			err = receive(decoded)
		}
		if err != nil {
			return err
		}
	}
}

// chunks writes a stream of bytes as messages that have them in their first field.
type chunks struct{ frames io.Writer }

func (c chunks) Write(p []byte) (int, error) {
	const most = 256 << 10
	for written := 0; written < len(p); written += most {
		if _, err := c.frames.Write(frame(message{}.bytes(1, p[written:min(written+most, len(p))]))); err != nil {
			return written, err
		}
	}
	return len(p), nil
}
