package sandbox

import (
	"bytes"
	"context"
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
	stdout, demultiplexed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demultiplexed, io.Discard, attached.Reader)
		demultiplexed.CloseWithError(err)
	}()
	return &stdio{PipeReader: stdout, attached: attached}, nil
}

type stdio struct {
	*io.PipeReader
	attached types.HijackedResponse
}

func (s *stdio) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }

func (s *stdio) Close() error {
	s.attached.Close()
	return s.PipeReader.Close()
}

// Output runs command in a container that forge trusts, and returns what it printed.
func (e *Engine) Output(ctx context.Context, name string, command ...string) (string, error) {
	id, attached, err := e.exec(ctx, name, container.ExecOptions{Cmd: command, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return "", err
	}
	defer attached.Close()
	var stdout, stderr bytes.Buffer
	if _, err := stdcopy.StdCopy(&stdout, &stderr, attached.Reader); err != nil {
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
