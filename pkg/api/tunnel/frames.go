package tunnel

import (
	"encoding/binary"
	"io"
)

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
