package inspect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"
)

const (
	// chunkSize is how much content is searched at once.
	chunkSize = 512 << 10
	// overlap is the longest secret that is sure to be found.
	overlap = 32 << 10
	// pieceSize is where a longer line is cut.
	pieceSize = 4 << 10
	// sniffSize is how far git looks for the NUL that makes a file binary.
	sniffSize = 8000
)

var newline = []byte{'\n'}

// findings is what one file or text holds.
type findings struct {
	secrets []secret
	// hidden is the first invisible character, on hiddenLine, or 0.
	hidden     rune
	hiddenLine int
	binary     bool
}

// window is the part of some content that is in memory.
type window struct {
	findings
	rules *ruleSet
	path  string
	text  []byte
	// added has a 1 for each byte of text that is on an added line.
	added []byte
	// done is how much of text is only context, having been searched already. The byte after it is on line.
	done, line int
}

// search reads content in overlapping chunks and reports on the lines that isAdded accepts.
func (s *ruleSet) search(ctx context.Context, path string, content io.Reader, isAdded func([]byte) bool) (findings, error) {
	w := window{rules: s, path: path, line: 1}
	read := 0
	err := eachPiece(content, func(piece []byte) error {
		if nul := bytes.IndexByte(piece, 0); nul >= 0 && read+nul < sniffSize {
			w.binary = true
		}
		read += len(piece)
		start := len(w.text)
		w.text, w.added = append(w.text, piece...), append(w.added, make([]byte, len(piece))...)
		added := isAdded(piece)
		for i, b := range piece {
			// Many rules want a space or a quote after the value, where a binary file has a NUL.
			if b == 0 {
				w.text[start+i] = ' '
			}
			if added {
				w.added[start+i] = 1
			}
		}
		if len(w.text) < chunkSize {
			return nil
		}
		w.searchTo(len(w.text) - overlap)
		drop := w.done - overlap
		w.text, w.added, w.done = slices.Delete(w.text, 0, drop), slices.Delete(w.added, 0, drop), overlap
		return ctx.Err()
	})
	if err != nil {
		return findings{}, err
	}
	w.searchTo(len(w.text))
	return w.findings, ctx.Err()
}

// eachPiece calls use with each line, or each pieceSize of a longer one.
func eachPiece(content io.Reader, use func([]byte) error) error {
	lines := bufio.NewReaderSize(content, pieceSize)
	for {
		piece, readErr := lines.ReadSlice('\n')
		if err := use(piece); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
	}
}

// searchTo records what starts between done and end. The text on either side is context.
func (w *window) searchTo(end int) {
	if first := bytes.IndexByte(w.added, 1); first >= 0 {
		w.findHidden(max(first, w.done), end)
		w.findSecrets(max(0, first-overlap), min(len(w.text), bytes.LastIndexByte(w.added, 1)+overlap), end)
	}
	w.advance(end)
}

func (w *window) findHidden(start, end int) {
	for i := start; i < end && w.hidden == 0; i++ {
		const firstLeadByte = 0xc2
		if w.text[i] >= firstLeadByte && w.added[i] == 1 && hiddenAt(w.text, i) && (!w.binary || amidText(w.text, i)) {
			w.hidden, _ = utf8.DecodeRune(w.text[i:])
			w.hiddenLine = w.line + bytes.Count(w.text[w.done:i], newline)
		}
	}
}

func (w *window) findSecrets(from, to, end int) {
	added := w.added[from:to]
	touchesAdded := func(s span) bool { return bytes.IndexByte(added[s.start:s.end], 1) >= 0 }
	for _, found := range w.rules.find(w.path, w.text[from:to], touchesAdded) {
		if start := from + found.start; start >= w.done && start < end {
			w.advance(start)
			found.line = w.line
			w.secrets = append(w.secrets, found)
		}
	}
}

func (w *window) advance(to int) {
	w.line += bytes.Count(w.text[w.done:to], newline)
	w.done = to
}
