package tunnel

import (
	"bytes"
	"io"
	"testing"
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
