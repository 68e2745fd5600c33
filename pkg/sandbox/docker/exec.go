package docker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// Stdio runs command in a container, and returns its standard input and output as one stream.
func (e *Engine) Stdio(ctx context.Context, name string, command ...string) (io.ReadWriteCloser, error) {
	_, attached, err := e.exec(ctx, name, container.ExecOptions{Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true})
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
	id, attached, err := e.exec(ctx, name, container.ExecOptions{Cmd: command, AttachStdout: true, AttachStderr: true})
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

func (e *Engine) exec(ctx context.Context, name string, options container.ExecOptions) (string, types.HijackedResponse, error) {
	created, err := e.client.ContainerExecCreate(ctx, e.FullName(name), options)
	if err != nil {
		return "", types.HijackedResponse{}, err
	}
	attached, err := e.client.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	return created.ID, attached, err
}
