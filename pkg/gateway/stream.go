package gateway

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
)

// stream copies a reply as it arrives. A reader that stalls is cut off, so that it does not hold the server.
func (g *Gateway) stream(w http.ResponseWriter, reply io.Reader) {
	control := http.NewResponseController(w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for chunk := make([]byte, 32<<10); ; {
		n, err := reply.Read(chunk)
		_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
		_, writeErr := w.Write(chunk[:n])
		if writeErr == nil && err == nil {
			writeErr = control.Flush()
		}
		if isTimeout(writeErr) {
			_ = g.deny(model.EventStall, "a reply", refusal.New("stall", fmt.Sprintf("it was not read for %s", stallTimeout), ""))
		}
		if writeErr != nil || errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			panic(http.ErrAbortHandler) // The client must not take a part for the whole.
		}
	}
}

func isTimeout(err error) bool {
	failure, isNetwork := errors.AsType[net.Error](err)
	return isNetwork && failure.Timeout()
}
