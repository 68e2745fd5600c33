package docker

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"forge/pkg/sandbox"
)

// maxStderr bounds what an ExitError holds.
const maxStderr = 500

// Pipe runs command between stdin, which may be nil, and stdout, in a container that forge trusts.
// Not every way to an engine can carry the end of the input, so the command must know how much to read.
func (e *Engine) Pipe(ctx context.Context, name string, stdin io.Reader, stdout io.Writer, command ...string) error {
	options := container.ExecOptions{Cmd: command, AttachStdin: stdin != nil, AttachStdout: true, AttachStderr: true}
	id, attached, err := e.exec(ctx, name, options)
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
