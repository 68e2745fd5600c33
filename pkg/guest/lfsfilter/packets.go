package lfsfilter

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A packet begins with its whole length, in four hex digits. One of length 0 is a flush.
const lengthSize, maxPayload = 4, 65516

// packetReader reads the payloads up to the next flush.
type packetReader struct {
	r     io.Reader
	left  int
	ended bool
}

func (p *packetReader) Read(b []byte) (int, error) {
	for p.left == 0 && !p.ended {
		var digits [lengthSize]byte
		if _, err := io.ReadFull(p.r, digits[:]); err != nil {
			return 0, io.ErrUnexpectedEOF
		}
		length, err := strconv.ParseUint(string(digits[:]), 16, 16)
		if err != nil {
			return 0, err
		}
		p.left, p.ended = max(int(length)-lengthSize, 0), length == 0
	}
	if p.ended {
		return 0, io.EOF
	}
	n, err := p.r.Read(b[:min(len(b), p.left)])
	if p.left -= n; err != nil {
		// Half a file must not pass for the whole.
		return n, io.ErrUnexpectedEOF
	}
	return n, nil
}

// readList reads lines up to a flush, and returns the first.
func readList(r io.Reader) (string, error) {
	text, err := io.ReadAll(&packetReader{r: r})
	first, _, _ := strings.Cut(string(text), "\n")
	return first, err
}

type packetWriter struct{ w io.Writer }

func (p packetWriter) Write(b []byte) (int, error) {
	for payload := range slices.Chunk(b, maxPayload) {
		if _, err := fmt.Fprintf(p.w, "%04x%s", lengthSize+len(payload), payload); err != nil {
			return 0, err
		}
	}
	return len(b), nil
}

// writeList sends a packet for each line, and a flush. w keeps any error until then.
func writeList(w *bufio.Writer, lines ...string) error {
	for _, line := range lines {
		_, _ = io.WriteString(packetWriter{w}, line+"\n")
	}
	_, _ = w.WriteString("0000")
	return w.Flush()
}
