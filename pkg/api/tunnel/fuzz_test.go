package tunnel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

// hear returns the supervisor's end once it has read all that a peer sends.
func hear(sent []byte) (link *Tunnel, accepted int) {
	link = Outside(struct {
		io.Reader
		io.Writer
		io.Closer
	}{bytes.NewReader(sent), io.Discard, io.NopCloser(nil)})
	for _, err := link.Accept(); err == nil; _, err = link.Accept() {
		accepted++
	}
	return link, accepted
}

func opening(id int) []byte { return []byte{0, 1, 0, 1, 0, 0, byte(id >> 8), byte(id), 0, 0, 0, 0} } // #nosec G115 -- the low bytes are wanted

func TestGarbageIsAViolationAndAnEndIsNot(t *testing.T) {
	for sent, violates := range map[string]bool{
		"": false, string(opening(2)): false, "this is no frame at all": true, string(opening(2)) + string(opening(2)): true,
		"\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00": true, string(opening(2)) + "\x00\x00\x00\x00\x00\x00\x00\x02\xff\xff\xff\xff": true,
	} {
		if link, _ := hear([]byte(sent)); (link.Violation() != nil) != violates {
			t.Errorf("%q gave %v", sent, link.Violation())
		}
	}
}

func FuzzOutside(f *testing.F) {
	var flood []byte
	for id := 2; id < 4*maxStreams; id += 2 {
		flood = append(flood, opening(id)...)
	}
	f.Add(flood)
	f.Add(append(opening(2), 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 2, 'h', 'i'))
	f.Fuzz(func(t *testing.T, sent []byte) {
		if link, accepted := hear(sent); !link.Ended() || link.session.NumStreams() > maxStreams+backlog+1 {
			t.Fatalf("ended %t, with %d streams accepted and %d held", link.Ended(), accepted, link.session.NumStreams())
		}
	})
}

// firstPingEnd returns where the header of the first ping ends, or -1.
func firstPingEnd(sent []byte) int {
	for at := 0; at+headerSize <= len(sent); at += headerSize {
		switch sent[at+typeOffset] {
		case typePing:
			return at + headerSize
		case typeData:
			at += int(binary.BigEndian.Uint32(sent[at+lengthOffset:]))
		}
	}
	return -1
}

// FuzzPingGuard checks that no ping passes, and all else does, however the reads are cut.
func FuzzPingGuard(f *testing.F) {
	const ping = "\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	f.Add([]byte(string(opening(2))+ping), uint8(4))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x0c"+ping), uint8(0))
	f.Fuzz(func(t *testing.T, sent []byte, size uint8) {
		guard := pingGuard{ReadWriteCloser: struct {
			io.Reader
			io.WriteCloser
		}{Reader: iotest.DataErrReader(bytes.NewReader(sent))}}
		var passed bytes.Buffer
		_, err := io.CopyBuffer(struct{ io.Writer }{&passed}, &guard, make([]byte, int(size)+1))
		end := firstPingEnd(sent)
		if end < 0 && (err != nil || !bytes.Equal(passed.Bytes(), sent)) {
			t.Fatalf("with no ping, %q passed, %v", passed.Bytes(), err)
		}
		if end >= 0 && (!errors.Is(err, errPing) || !bytes.HasPrefix(sent[:end-1], passed.Bytes())) {
			t.Fatalf("with a ping that ends at %d, %q passed, %v", end, passed.Bytes(), err)
		}
	})
}
