package docker

import (
	"bufio"
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/docker/docker/pkg/stdcopy"
)

// FuzzStdio frames two streams as the engine does, and checks that standard output alone is read, up to any cut.
func FuzzStdio(f *testing.F) {
	f.Add([]byte("out|err||err|\x02\x00\x00\x00\x00\x00\x00\x01x"), uint16(30))
	f.Add([]byte("\x01\x00\x00\x00\xff\xff\xff\xffshort"), uint16(0))
	f.Fuzz(func(t *testing.T, printed []byte, cut uint16) {
		read := func(frames []byte) []byte {
			source := bufio.NewReaderSize(iotest.HalfReader(bytes.NewReader(frames)), 16)
			got, _ := io.ReadAll(iotest.HalfReader(&stdio{frames: source}))
			return got
		}
		var frames, want bytes.Buffer
		streams := []io.Writer{
			io.MultiWriter(stdcopy.NewStdWriter(&frames, stdcopy.Stdout), &want),
			stdcopy.NewStdWriter(&frames, stdcopy.Stderr),
		}
		for i, part := range bytes.Split(printed, []byte("|")) {
			_, _ = streams[i%2].Write(part)
		}
		if got := read(frames.Bytes()); !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("got %q, want %q", got, want.Bytes())
		}
		if got := read(frames.Bytes()[:min(int(cut), frames.Len())]); !bytes.HasPrefix(want.Bytes(), got) {
			t.Fatalf("got %q, which does not start %q", got, want.Bytes())
		}
		if got := read(printed); len(got) > max(0, len(printed)-8) {
			t.Fatalf("unframed bytes gave %q", got)
		}
	})
}
