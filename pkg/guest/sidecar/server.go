//go:build linux

package sidecar

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

// Container is what a Server has of the container around it.
type Container struct {
	// Seeds is guestapi.SidecarSeeds.
	Seeds string
	// KillAll ends every process there but the guest's own.
	KillAll func()
	// Serving is ports.Serving, for those processes.
	Serving func(first int) (all, meant []uint16)
}

type server struct {
	Container
	// changing admits one start or stop at a time.
	changing sync.Mutex
	current  atomic.Pointer[run]
}

// Serve answers the sandbox's calls for the service called name. When ctx ends, so do the service and its data.
func Serve(ctx context.Context, name string, container Container) error {
	listener, err := net.Listen("unix", socketOf(name))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	s, mux := &server{Container: container}, wire.Mux{}
	startOp.Handle(mux, s.start)
	stopOp.Handle(mux, func(context.Context, *wire.Conn, wire.None) (wire.None, error) { return wire.None{}, s.stop() })
	statusOp.Handle(mux, func(context.Context, *wire.Conn, wire.None) (status, error) { return s.current.Load().status(), nil })
	logsOp.Handle(mux, func(context.Context, *wire.Conn, wire.None) ([]byte, error) { return s.current.Load().printed(), nil })
	execOp.Handle(mux, s.exec)
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return s.stop()
		}
		if err != nil {
			return err
		}
		go mux.Serve(ctx, conn)
	}
}

func (s *server) stop() error {
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.clear()
}

// clear ends the service, and deletes its data. It needs the lock.
func (s *server) clear() error {
	old := s.current.Swap(nil)
	if old == nil {
		return nil
	}
	old.stop()
	return empty(old.Writable)
}

func (s *server) start(ctx context.Context, conn *wire.Conn, service guestapi.Service) (none wire.None, err error) {
	r, err := s.replace(ctx, conn, service)
	if err != nil {
		return none, err
	}
	// The service goes on starting if its caller leaves, as an agent's command does when it takes too long.
	select {
	case <-r.decided:
		return none, r.failure
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (s *server) replace(ctx context.Context, conn *wire.Conn, service guestapi.Service) (*run, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// In a pod, the folders outlast a container that has died.
	if err := errors.Join(s.clear(), empty(service.Writable)); err != nil {
		return nil, err
	}
	if err := fill(service, s.Seeds, conn.ReceiveStream(ctx)); err != nil {
		_ = empty(service.Writable)
		return nil, err
	}
	r := launch(service, s.Container)
	s.current.Store(r)
	return r, nil
}

func (s *server) exec(ctx context.Context, conn *wire.Conn, args []string) (int, error) {
	r := s.current.Load()
	if r == nil || len(args) == 0 {
		return 0, errors.New("the service has not been started")
	}
	cmd := r.command(ctx, args)
	cmd.Stdout, cmd.Stderr = conn.Writer(wire.Data), conn.Writer(wire.Stderr)
	// Wait would not return before the input has ended, and a terminal's never does.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	go func() {
		_, _ = io.Copy(stdin, conn.ReceiveStream(ctx))
		_ = stdin.Close()
	}()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return guestapi.ExitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}
