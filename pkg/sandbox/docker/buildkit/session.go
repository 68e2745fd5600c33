package buildkit

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"

	"forge/pkg/api/tunnel"
)

const (
	uploadMethod = "/moby.upload.v1.Upload/Pull"
	healthMethod = "/grpc.health.v1.Health/Check"
)

// serveSession answers the calls that BuildKit makes back to its client, until ctx ends.
// They arrive as HTTP/2 within the messages of one long call.
func (c *Client) serveSession(ctx context.Context, id string, archive []byte) error {
	inner, outer := net.Pipe()
	frames, framed := io.Pipe()
	closeAll := func() { _, _ = outer.Close(), frames.Close() }
	defer closeAll()
	defer context.AfterFunc(ctx, closeAll)()
	go func() {
		_, err := io.Copy(chunks{framed}, outer)
		_ = framed.CloseWithError(err)
	}()
	server := http.Server{Protocols: plainHTTP2(), Handler: session{archive}, ErrorLog: log.New(io.Discard, "", 0)} // #nosec G112 -- one client, the engine
	_ = server.Serve(tunnel.Listener(inner))
	metadata := http.Header{"X-Docker-Expose-Session-Uuid": {id}, "X-Docker-Expose-Session-Grpc-Method": {uploadMethod}}
	return c.stream(ctx, "Session", metadata, frames, func(chunk fields) error {
		_, err := io.WriteString(outer, chunk.last(1))
		return err
	})
}

// session gives BuildKit a build's context, and nothing else: no login, no secret and no file.
type session struct{ archive []byte }

func (s session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const succeeded, unimplemented, serving = "0", "12", 1
	w.Header().Set("Content-Type", contentType)
	switch r.URL.Path {
	case uploadMethod:
		_, _ = chunks{w}.Write(s.archive)
	case healthMethod:
		_, _ = w.Write(frame(message{}.varint(1, serving)))
	default:
		w.Header().Set(statusHeader, unimplemented)
		return
	}
	w.Header().Set(http.TrailerPrefix+statusHeader, succeeded)
}
