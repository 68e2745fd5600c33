package tunnel

import (
	"encoding/binary"
	"errors"
	"io"
)

// The parts of a yamux frame header that this package reads.
const (
	headerSize   = 12
	typeOffset   = 1
	lengthOffset = 8
	typeData     = 0
	typePing     = 2
)

var errPing = errors.New("the peer sent a ping")

// pingGuard ends the tunnel at the first ping. A guest sends none, and yamux starts a goroutine
// for each, so a flood of them would use the supervisor's memory without bound.
type pingGuard struct {
	io.ReadWriteCloser
	header   []byte
	bodyLeft uint32
}

func (g *pingGuard) Read(p []byte) (int, error) {
	n, err := g.ReadWriteCloser.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		if g.bodyLeft > 0 {
			skip := min(g.bodyLeft, uint32(len(rest))) // #nosec G115 -- one read is far below 4 GiB
			g.bodyLeft, rest = g.bodyLeft-skip, rest[skip:]
			continue
		}
		take := min(headerSize-len(g.header), len(rest))
		g.header, rest = append(g.header, rest[:take]...), rest[take:]
		if len(g.header) < headerSize {
			break
		}
		switch g.header[typeOffset] {
		case typePing:
			return 0, errPing
		case typeData:
			g.bodyLeft = binary.BigEndian.Uint32(g.header[lengthOffset:])
		}
		g.header = g.header[:0]
	}
	return n, err
}

// wholeFrames writes a header with its body, which yamux would write apart. Each write wakes every process on the way.
type wholeFrames struct {
	io.ReadWriteCloser
	// frame is not empty while a header waits for its body.
	frame []byte
}

func (w *wholeFrames) Write(p []byte) (int, error) {
	isHeader := len(w.frame) == 0
	w.frame = append(w.frame, p...)
	if isHeader && p[typeOffset] == typeData && binary.BigEndian.Uint32(p[lengthOffset:]) > 0 {
		return len(p), nil
	}
	_, err := w.ReadWriteCloser.Write(w.frame)
	w.frame = w.frame[:0]
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
