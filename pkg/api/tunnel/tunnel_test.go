package tunnel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"testing"

	"pgregory.net/rapid"
)

func connect(t *testing.T) (outside, inside *Tunnel) {
	t.Helper()
	a, b := net.Pipe()
	outside, inside = Outside(a), Inside(b)
	t.Cleanup(func() { _ = errors.Join(outside.Close(), inside.Close()) })
	return outside, inside
}

func openStream(t *testing.T, from, to *Tunnel) (opened, accepted net.Conn) {
	t.Helper()
	opened, err := from.Open()
	if err == nil {
		accepted, err = to.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	return opened, accepted
}

func TestSpliceCarriesAReplyAfterTheRequestHasEnded(t *testing.T) {
	outside, inside := connect(t)
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	client, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	local, err := listener.AcceptTCP()
	if err != nil {
		t.Fatal(err)
	}
	opened, accepted := openStream(t, inside, outside)
	go Splice(opened, local)
	go func() {
		request, _ := io.ReadAll(accepted)
		_, _ = accepted.Write(request)
		_ = accepted.Close()
	}()
	// Several windows' worth, of bytes that would be pings if they were headers.
	sent := bytes.Repeat([]byte{typePing}, 4*window)
	_, err = client.Write(sent)
	if err := errors.Join(err, client.CloseWrite()); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestAPeerMayHoldOnlySoManyStreams(t *testing.T) {
	outside, inside := connect(t)
	for range maxStreams {
		openStream(t, inside, outside)
	}
	// The tunnel may end before Open returns.
	_, _ = inside.Open()
	if _, err := outside.Accept(); err == nil || !outside.Ended() {
		t.Errorf("one too many gave %v", err)
	}
}

func TestFinishedStreamsDoNotCount(t *testing.T) {
	outside, inside := connect(t)
	for range 2 * maxStreams {
		opened, accepted := openStream(t, inside, outside)
		err := errors.Join(opened.Close(), accepted.Close())
		if _, readErr := io.ReadAll(accepted); err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
	}
}

func TestAPingEndsTheTunnel(t *testing.T) {
	outside, inside := connect(t)
	openStream(t, outside, inside)
	if _, err := inside.session.Ping(); err == nil {
		t.Fatal("the ping was answered")
	}
	<-outside.Done()
}

// chunked gives its bytes in reads of at most size.
type chunked struct {
	io.ReadWriteCloser
	rest *bytes.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.rest.Read(p[:min(len(p), c.size)]) }

func TestTheGuardFindsPingsHoweverReadsAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var frames []byte
		hasPing := false
		for _, kind := range rapid.SliceOfN(rapid.ByteRange(0, 3), 0, 5).Draw(t, "kinds") {
			header, length := make([]byte, headerSize), rapid.Uint32Range(0, 40).Draw(t, "length")
			header[typeOffset] = kind
			binary.BigEndian.PutUint32(header[lengthOffset:], length)
			frames, hasPing = append(frames, header...), hasPing || kind == typePing
			if kind == typeData {
				frames = append(frames, bytes.Repeat([]byte{typePing}, int(length))...)
			}
		}
		got, err := io.ReadAll(&pingGuard{ReadWriteCloser: chunked{rest: bytes.NewReader(frames), size: rapid.IntRange(1, 60).Draw(t, "size")}})
		if errors.Is(err, errPing) != hasPing || !hasPing && !bytes.Equal(got, frames) {
			t.Fatalf("got %x, %v", got, err)
		}
	})
}

func TestGarbageIsAViolationThoughStreamsWaitToBeAccepted(t *testing.T) {
	for range 20 {
		a, b := net.Pipe()
		outside, inside := Outside(a), Inside(b)
		for range backlog {
			if _, err := inside.Open(); err != nil {
				t.Fatal(err)
			}
		}
		if err := outside.Violation(); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(b, "this is no frame at all")
		<-outside.Done()
		if outside.Violation() == nil {
			t.Fatal("the garbage went unnoticed")
		}
		_ = inside.Close()
	}
}
