package kube

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/sandbox"
)

const maxPrinted = 64 * units.KiB

// exec runs a command to its end. It uses exec and not attach, which would copy the stream into the pod's log.
func (c *Connection) exec(ctx context.Context, pod string, command []string, stdin io.Reader, stdout io.Writer) error {
	request := c.api.Post().Namespace(c.Target.Namespace).Resource("pods").Name(pod).SubResource("exec").Param("container", containerName).Param("stdout", "true")
	if stdin != nil {
		request.Param("stdin", "true")
	}
	for _, arg := range command {
		request.Param("command", arg)
	}
	// As kubectl does: WebSockets pass through more proxies, and clusters before 1.30 have only SPDY.
	socket, err := remotecommand.NewWebSocketExecutor(c.config, "GET", request.URL().String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, "POST", request.URL())
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(socket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout})
}

// output returns the start of what a command printed, even if it failed.
func (c *Connection) output(ctx context.Context, pod string, command []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stdout, writer := io.Pipe()
	defer func() { _ = stdout.Close() }()
	go func() { writer.CloseWithError(c.exec(ctx, pod, command, nil, writer)) }()
	printed, err := io.ReadAll(io.LimitReader(stdout, maxPrinted))
	return strings.TrimSpace(string(printed)), err
}

func (c *Connection) guest(ctx context.Context, pod string, args ...string) (string, error) {
	return c.output(ctx, pod, append([]string{guestapi.Program, "pod"}, args...))
}

// Output runs command in a sandbox, and returns what it printed.
func (c *Cluster) Output(ctx context.Context, name string, command ...string) (string, error) {
	return c.current.Load().output(ctx, c.podName(name), command)
}

// Connect implements sandbox.Provider. The tunnel outlives ctx.
func (c *Cluster) Connect(ctx context.Context, name string) (sandbox.Tunnel, error) {
	command := []string{guestapi.Program, "bridge"}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stdin, toPod := io.Pipe()
	fromPod, stdout := io.Pipe()
	stream, opened, ended := &stdio{fromPod, toPod, cancel}, make(chan struct{}), make(chan error, 1)
	go func() {
		err := c.current.Load().exec(lasting, c.podName(name), command, announcing{stdin, sync.OnceFunc(func() { close(opened) })}, stdout)
		stdout.CloseWithError(err)
		_ = stdin.CloseWithError(err)
		ended <- err
	}()
	var err error
	select {
	case <-opened:
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = stream.Close()
		return nil, c.current.Load().explain(err)
	}
	return tunnel.Outside(stream), nil
}

// announcing tells of the first read, which is the only sign that an exec has been accepted.
type announcing struct {
	io.Reader
	announce func()
}

func (a announcing) Read(p []byte) (int, error) {
	a.announce()
	return a.Reader.Read(p)
}

type stdio struct {
	*io.PipeReader
	*io.PipeWriter
	cancel context.CancelFunc
}

func (s *stdio) Close() error {
	s.cancel()
	_ = s.PipeWriter.Close()
	return s.PipeReader.Close()
}
