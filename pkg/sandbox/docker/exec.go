package docker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"forge/pkg/sandbox"
)

// Stdio runs command in a container, and returns its standard input and output as one stream.
func (e *Engine) Stdio(ctx context.Context, name string, command ...string) (io.ReadWriteCloser, error) {
	_, attached, err := e.exec(ctx, name, command, true)
	if err != nil {
		return nil, err
	}
	return &stdio{attached: attached, frames: bufio.NewReaderSize(attached.Reader, 64<<10)}, nil
}

// stdio reads the engine's frames in its caller's goroutine. stdcopy would need another, and a hand-over for each frame.
type stdio struct {
	attached types.HijackedResponse
	frames   *bufio.Reader
	// left is what remains of a frame of standard output.
	left int
}

func (s *stdio) Read(p []byte) (int, error) {
	for s.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(s.frames, header[:]); err != nil {
			return 0, err
		}
		if size := int(binary.BigEndian.Uint32(header[4:])); stdcopy.StdType(header[0]) == stdcopy.Stdout {
			s.left = size
		} else if _, err := s.frames.Discard(size); err != nil {
			return 0, err
		}
	}
	n, err := s.frames.Read(p[:min(len(p), s.left)])
	s.left -= n
	return n, err
}

func (s *stdio) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }
func (s *stdio) Close() error                { return s.attached.Conn.Close() }

// Output runs command in a container that forge trusts, and returns what it printed.
func (e *Engine) Output(ctx context.Context, name string, command ...string) (string, error) {
	id, attached, err := e.exec(ctx, name, command, false)
	if err != nil {
		return "", err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	var stdout, stderr bytes.Buffer
	if _, err := stdcopy.StdCopy(&stdout, &stderr, io.LimitReader(attached.Reader, maxPrinted)); err != nil {
		return "", err
	}
	ended, err := e.client.ContainerExecInspect(ctx, id)
	if err == nil && ended.ExitCode != 0 {
		err = fmt.Errorf("%s exited with %d: %s", command[0], ended.ExitCode, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), err
}

func (e *Engine) exec(ctx context.Context, name string, command []string, stdin bool) (string, types.HijackedResponse, error) {
	options := container.ExecOptions{Cmd: command, AttachStdin: stdin, AttachStdout: true, AttachStderr: true}
	created, err := e.client.ContainerExecCreate(ctx, e.FullName(name), options)
	if err != nil {
		return "", types.HijackedResponse{}, err
	}
	attached, err := e.client.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	return created.ID, attached, err
}

// maxStderr bounds what an ExitError holds.
const maxStderr = 500

// Pipe runs command between stdin, which may be nil, and stdout, in a container that forge trusts.
// Not every way to an engine can carry the end of the input, so the command must know how much to read.
func (e *Engine) Pipe(ctx context.Context, name string, stdin io.Reader, stdout io.Writer, command ...string) error {
	id, attached, err := e.exec(ctx, name, command, stdin != nil)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer context.AfterFunc(ctx, attached.Close)()
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		if stdin != nil {
			// A failed write means that the command has ended, and its exit code says why.
			_, _ = io.Copy(attached.Conn, failingReader{stdin, fail})
		}
	}()
	var stderr head
	_, err = stdcopy.StdCopy(stdout, &stderr, attached.Reader)
	attached.Close()
	<-fed
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	code, err := e.exitCode(ctx, id)
	if err != nil || code == 0 {
		return err
	}
	return &sandbox.ExitError{Code: code, Stderr: strings.TrimSpace(string(stderr))}
}

// exitCode waits, because the output can end before the engine has seen the exit, or be cut off while the command runs.
func (e *Engine) exitCode(ctx context.Context, id string) (int, error) {
	for range 500 {
		ended, err := e.client.ContainerExecInspect(ctx, id)
		if err != nil || !ended.Running {
			return ended.ExitCode, err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return 0, io.ErrUnexpectedEOF
}

// failingReader reports an error in the input, for which the command would otherwise wait for ever.
type failingReader struct {
	from io.Reader
	fail context.CancelCauseFunc
}

func (r failingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && err != io.EOF {
		r.fail(err)
	}
	return n, err
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxStderr-len(*h))]...)
	return len(p), nil
}
