// Package wire carries one call on one connection: a request, frames in both directions, then a result.
// The CLI speaks it to the supervisor, and the supervisor to each guest.
package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// Kind says what a frame holds. The values are on the wire, so new ones go at the end.
type Kind byte

// The kinds of frame.
const (
	request Kind = iota + 1
	result
	failure
	// Data is part of a byte stream: a terminal, standard input or output, or a pack.
	Data
	// Stderr is part of a program's standard error.
	Stderr
	// End closes the sender's Data stream.
	End
	// Resize holds a terminal's new size.
	Resize
	// Progress names the step under way. It replaces the last one.
	Progress
	// Notice is a line that the user should be able to read later.
	Notice
	// ask holds a Callback.
	ask
	// Started says that the session exists, and its agent is about to run.
	Started
	// Taken says that a program has been given one frame of Data, so the sender may send another.
	Taken
)

// Window is how many frames of input may be on their way to a program. With so few, nothing between
// the two ends ever blocks, so each end sees at once when the other has gone.
const Window = 16

const (
	headerSize = 5
	// maxFrame bounds what a peer can make its reader allocate.
	maxFrame  = 16 << 20
	dataChunk = 64 << 10
)

var errBroken = errors.New("the connection closed before the call ended")

// IsBroken reports whether err is the connection ending, and not an answer from the peer.
func IsBroken(err error) bool { return errors.Is(err, errBroken) }

// Frame is one message.
type Frame struct {
	Kind    Kind
	Payload []byte
}

// Conn is one end of a call. Any goroutine may send.
type Conn struct {
	stream  io.ReadWriteCloser
	frames  chan Frame
	sending sync.Mutex
	// sendFailed says that the peer has stopped reading. What it sent before that can still be received.
	sendFailed atomic.Bool
}

// open reads frames until ctx or the stream ends. The returned context ends with either.
func open(ctx context.Context, stream io.ReadWriteCloser) (*Conn, context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	conn := &Conn{stream: stream, frames: make(chan Frame)}
	go func() {
		defer cancel()
		defer close(conn.frames)
		for reader := bufio.NewReader(stream); ; {
			frame, err := readFrame(reader)
			if err != nil {
				return
			}
			select {
			case conn.frames <- frame:
			case <-ctx.Done():
				return
			}
		}
	}()
	return conn, ctx, cancel
}

func readFrame(r io.Reader) (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrame {
		return Frame{}, fmt.Errorf("a frame of %d bytes is over the limit", size)
	}
	frame := Frame{Kind: Kind(header[0]), Payload: make([]byte, size)}
	_, err := io.ReadFull(r, frame.Payload)
	return frame, err
}

// Receive returns the peer's next frame.
func (c *Conn) Receive(ctx context.Context) (Frame, error) {
	select {
	case frame, ok := <-c.frames:
		if !ok {
			return Frame{}, errBroken
		}
		return frame, nil
	case <-ctx.Done():
		return Frame{}, ctx.Err()
	}
}

// Send writes one frame.
func (c *Conn) Send(kind Kind, payload []byte) error {
	// The peer would drop the connection, and neither end would learn why.
	if len(payload) > maxFrame {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(payload), maxFrame)
	}
	frame := make([]byte, headerSize, headerSize+len(payload))
	frame[0] = byte(kind)
	binary.BigEndian.PutUint32(frame[1:], uint32(len(payload))) // #nosec G115 -- at most maxFrame
	c.sending.Lock()
	defer c.sending.Unlock()
	if _, err := c.stream.Write(append(frame, payload...)); err != nil {
		c.sendFailed.Store(true)
		return errBroken
	}
	return nil
}

// SendValue writes value as one JSON frame.
func SendValue[T any](c *Conn, kind Kind, value T) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Send(kind, payload)
}

// Value decodes a frame that SendValue wrote.
func Value[T any](frame Frame) (T, error) {
	var value T
	err := json.Unmarshal(frame.Payload, &value)
	return value, err
}

// SendStream sends all of r as Data, then End. After a read error it sends no End,
// so that the peer cannot take a part for the whole.
func (c *Conn) SendStream(r io.Reader) error {
	for chunk := make([]byte, dataChunk); ; {
		n, err := r.Read(chunk)
		if n > 0 {
			if err := c.Send(Data, chunk[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return c.Send(End, nil)
		}
		if err != nil {
			return err
		}
	}
}

// ReceiveStream reads what the peer's SendStream sends.
func (c *Conn) ReceiveStream(ctx context.Context) io.Reader {
	return &streamReader{receive: func() (Frame, error) { return c.Receive(ctx) }}
}

type streamReader struct {
	receive func() (Frame, error)
	pending []byte
	ended   bool
}

func (s *streamReader) Read(p []byte) (int, error) {
	for len(s.pending) == 0 {
		if s.ended {
			return 0, io.EOF
		}
		frame, err := s.receive()
		if err != nil {
			return 0, err
		}
		s.ended = frame.Kind == End
		if frame.Kind == Data {
			s.pending = frame.Payload
		}
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
