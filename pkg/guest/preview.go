//go:build linux

package guest

import (
	"context"
	"slices"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/api/wire"
	"forge/pkg/guest/ports"
)

func (s *server) preview(ctx context.Context, conn *wire.Conn, request guestapi.PreviewRequest) (guestapi.Exit, error) {
	link := tunnel.Inside(conn.Pipe(ctx))
	defer func() { _ = link.Close() }()
	// With a program, the user means the ports that it opens.
	var earlier []uint16
	if request.Program != nil {
		earlier = ports.Listening(s.others())
	}
	list := func() []uint16 {
		return slices.DeleteFunc(ports.Listening(s.others()), func(port uint16) bool { return slices.Contains(earlier, port) })
	}
	go ports.Server{List: list, IsDoor: s.isDoor}.Serve(link)
	if request.Program == nil {
		<-ctx.Done()
		return guestapi.Exit{}, ctx.Err()
	}
	return s.runPreviewed(ctx, conn, *request.Program)
}

// runPreviewed leaves the program's input open, because many dev servers exit when that ends.
func (s *server) runPreviewed(ctx context.Context, conn *wire.Conn, spec guestapi.Process) (guestapi.Exit, error) {
	spec.Args = append([]string{"/bin/sh", "-c", execArgs + " >&2", "forge"}, spec.Args...)
	program, err := s.start(spec)
	if err != nil {
		return guestapi.Exit{}, err
	}
	defer func() {
		program.signal(syscall.SIGTERM)
		time.AfterFunc(grace, func() { program.signal(syscall.SIGKILL) })
	}()
	program.output.attach(conn)
	go program.run(program.abandonOutput)
	select {
	case <-program.done:
		return program.exit, nil
	case <-ctx.Done():
		return guestapi.Exit{}, ctx.Err()
	}
}

func (s *server) isDoor(address string) bool {
	s.loopbackMu.Lock()
	defer s.loopbackMu.Unlock()
	return address == guestapi.DoorAddress || address == guestapi.ProxyAddress || s.loopback[address] != nil
}
