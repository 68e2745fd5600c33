package unpack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
)

// Section heads one pack in the stream of extras. The pack of the user's changes comes first, with the zero Section.
// Each submodule follows the one that holds it.
type Section struct {
	// Commit is what the submodule at Path is pinned to.
	Commit, Path string
}

// WriteSection writes a section's line, then what pack writes as counted chunks, then an empty chunk.
func WriteSection(w io.Writer, section Section, pack func(io.Writer) error) error {
	if _, err := fmt.Fprintf(w, "%s %q\n", section.Commit, section.Path); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(chunkWriter{w}, 60<<10)
	if err := pack(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	_, err := w.Write(make([]byte, 4))
	return err
}

type chunkWriter struct{ w io.Writer }

func (c chunkWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if _, err := c.w.Write(binary.BigEndian.AppendUint32(nil, uint32(len(p)))); err != nil { //nolint:gosec // writes come from a small buffer
		return 0, err
	}
	return c.w.Write(p)
}

// readSection returns the next section, whose pack must be read to its end before the one after.
func readSection(r *bufio.Reader) (Section, io.Reader, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return Section{}, nil, cutShort(err)
	}
	commit, quoted, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	path, err := strconv.Unquote(quoted)
	if err != nil || (commit != "" && !filepath.IsLocal(path)) {
		return Section{}, nil, fmt.Errorf("%.100q does not start a section", line)
	}
	return Section{commit, path}, &chunkReader{r: r}, nil
}

type chunkReader struct {
	r     io.Reader
	left  uint32
	ended bool
}

func (c *chunkReader) Read(p []byte) (int, error) {
	if c.left == 0 && !c.ended {
		if err := binary.Read(c.r, binary.BigEndian, &c.left); err != nil {
			return 0, cutShort(err)
		}
		c.ended = c.left == 0
	}
	if c.ended {
		return 0, io.EOF
	}
	n, err := c.r.Read(p[:min(len(p), int(c.left))])
	c.left -= uint32(n) //nolint:gosec // n is at most left
	return n, cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
