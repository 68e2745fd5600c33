package docker

import (
	"bufio"
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/docker/docker/pkg/stdcopy"
	"pgregory.net/rapid"
)

func TestStdioGivesStandardOutputAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var frames bytes.Buffer
		var want []byte
		for _, payload := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "payloads") {
			stream := rapid.SampledFrom([]stdcopy.StdType{stdcopy.Stdout, stdcopy.Stderr}).Draw(t, "stream")
			if _, _ = stdcopy.NewStdWriter(&frames, stream).Write(payload); stream == stdcopy.Stdout {
				want = append(want, payload...)
			}
		}
		got, err := io.ReadAll(&stdio{frames: bufio.NewReader(iotest.HalfReader(&frames))})
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %x, %v; want %x", got, err, want)
		}
	})
}
