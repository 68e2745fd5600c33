package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

type recording struct{ bytes.Buffer }

func (*recording) Close() error { return nil }

// FuzzFrames checks that frames are read exactly as they were sent, and that a stream is whole only after its End.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x04\x00\x00\x00\x02hi\x05\x00\x00\x00\x01!\x04\x00\x00\x00\x00\x06\x00\x00\x00\x00"))
	f.Add([]byte("\x04\x00\x00\x00\x09cut"))
	f.Add([]byte("\x04\x01\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		var again recording
		sender, source := Conn{stream: &again}, iotest.OneByteReader(bytes.NewReader(sent))
		var want []byte
		ended := false
		got, err := io.ReadAll(&streamReader{receive: func() (Frame, error) {
			frame, err := readFrame(source)
			if len(frame.Payload) > maxFrame {
				t.Fatalf("%d bytes were allocated", len(frame.Payload))
			}
			if err != nil {
				return Frame{}, errBroken
			}
			if frame.Kind == Data {
				want = append(want, frame.Payload...)
			}
			ended = frame.Kind == End
			return frame, sender.Send(frame.Kind, frame.Payload)
		}})
		if !bytes.HasPrefix(sent, again.Bytes()) {
			t.Fatalf("the frames were written again as %q", again.Bytes())
		}
		if !bytes.Equal(got, want) || (err == nil) != ended || errors.Is(err, errBroken) == ended {
			t.Fatalf("the stream is %q, %v; want %q, ended %t", got, err, want, ended)
		}
	})
}
