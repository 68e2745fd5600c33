//go:build linux

package guest

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/api/wire"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/guest/ignored"
	"forge/pkg/guest/setup"
	"forge/pkg/guest/userrefs"
)

const (
	// maxDoorConnections, with those of the proxy, stays below the number of streams at which the supervisor drops a tunnel.
	maxDoorConnections = 128
	// tunnelTimeout is how long a request at the door waits for a supervisor that is restarting.
	tunnelTimeout  = 30 * time.Second
	repositoryURL  = guestapi.DoorURL + guestapi.RepositoryPath
	checkpointsURL = guestapi.DoorURL + guestapi.CheckpointsPath
)

var errNoAgent = errors.New("no agent has been started in this sandbox")

// server answers the supervisor's calls, and forwards to it the connections that programs make to the door.
type server struct {
	mu        sync.Mutex
	link      *tunnel.Tunnel
	bridgePID int
	agent     *process
	secrets   []string
	ending    sync.Once
	// loopback has listeners in the sandbox that lead to the same address on the user's machine.
	loopback   map[string]*net.TCPListener
	loopbackMu sync.Mutex
	// proxySlots bounds the connections to the internet and to the user's machine together.
	proxySlots chan struct{}
	home       setup.Home
}

func serve() error {
	door, err := net.Listen("tcp", guestapi.DoorAddress)
	if err != nil {
		return err
	}
	control, err := net.ListenUnix("unix", &net.UnixAddr{Name: controlSocket})
	if err != nil {
		return err
	}
	proxy, err := net.Listen("tcp", guestapi.ProxyAddress)
	if err != nil {
		return err
	}
	s := &server{proxySlots: make(chan struct{}, guestapi.MaxProxyConnections), home: setup.Home{Dir: guestapi.Home}}
	ready := func(net.Conn) error { return nil }
	go s.serveDoor(door.(*net.TCPListener), make(chan struct{}, maxDoorConnections), ready)
	go s.serveDoor(proxy.(*net.TCPListener), s.proxySlots, ready)
	go s.endOnSignal(control)
	mux := s.handlers()
	for {
		conn, err := control.AcceptUnix()
		if err != nil {
			return err
		}
		go s.serveTunnel(conn, mux)
	}
}

func (s *server) handlers() wire.Mux {
	mux := wire.Mux{}
	guestapi.Hold.Handle(mux, hold)
	guestapi.Prepare.Handle(mux, prepare)
	guestapi.Take.Handle(mux, take)
	guestapi.Compare.Handle(mux, compare)
	guestapi.Mix.Handle(mux, mix)
	handleResults(mux, &s.home)
	handleServices(mux)
	handleCopies(mux)
	guestapi.Launch.Handle(mux, s.launch)
	guestapi.Exec.Handle(mux, s.execProgram)
	guestapi.Give.Handle(mux, s.give)
	guestapi.Preview.Handle(mux, s.preview)
	withAgent(s, mux, guestapi.Attach, (*process).reattach)
	withAgent(s, mux, guestapi.Type, (*process).typeMessage)
	withAgent(s, mux, guestapi.Wait, (*process).wait)
	withAgent(s, mux, guestapi.Signal, func(agent *process, _ context.Context, _ *wire.Conn, number int) (wire.None, error) {
		agent.signal(syscall.Signal(number))
		return wire.None{}, nil
	})
	guestapi.Save.Handle(mux, func(ctx context.Context, _ *wire.Conn, request guestapi.SaveRequest) (guestapi.SaveReply, error) {
		s.endOthers()
		return saveLast(ctx, request)
	})
	guestapi.Checkpoint.Handle(mux, save)
	guestapi.Reach.Handle(mux, s.applyEgress)
	guestapi.WriteFiles.Handle(mux, writeHomeFiles)
	guestapi.SaveState.Handle(mux, func(ctx context.Context, _ *wire.Conn, request guestapi.StateRequest) (string, error) {
		return checkpoint.SaveState(ctx, request, checkpointsURL)
	})
	guestapi.UpdateRefs.Handle(mux, func(ctx context.Context, _ *wire.Conn, request guestapi.RefsRequest) (wire.None, error) {
		return wire.None{}, userrefs.Update(ctx, request, repositoryURL)
	})
	guestapi.Restore.Handle(mux, func(ctx context.Context, _ *wire.Conn, request guestapi.RestoreRequest) (wire.None, error) {
		return wire.None{}, checkpoint.Restore(ctx, request, checkpointsURL)
	})
	return mux
}

func save(ctx context.Context, _ *wire.Conn, request guestapi.SaveRequest) (guestapi.SaveReply, error) {
	_ = setup.Reveal(request.Dir) // A damaged repository must still be saved.
	return checkpoint.Save(ctx, request, checkpointsURL)
}

// saveLast looks for ignored output beside the save. Until Reveal, git ignores even the set-up's files that are work.
func saveLast(ctx context.Context, request guestapi.SaveRequest) (guestapi.SaveReply, error) {
	_ = setup.Reveal(request.Dir)
	output := make(chan []string, 1)
	go func() { output <- ignored.Output(ctx, request.Dir, checkpoint.Kept(ctx, request)) }()
	reply, err := checkpoint.Save(ctx, request, checkpointsURL)
	reply.Ignored = <-output
	return reply, err
}

// endOnSignal gives the agent a moment to write its files when the container is stopped.
func (s *server) endOnSignal(control io.Closer) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	<-signals
	s.endOthers()
	_ = control.Close()
}

func withAgent[In, Out any](s *server, mux wire.Mux, op wire.Op[In, Out], handler func(*process, context.Context, *wire.Conn, In) (Out, error)) {
	op.Handle(mux, func(ctx context.Context, conn *wire.Conn, in In) (none Out, err error) {
		s.mu.Lock()
		agent := s.agent
		s.mu.Unlock()
		if agent == nil {
			return none, errNoAgent
		}
		return handler(agent, ctx, conn, in)
	})
}

func (s *server) launch(ctx context.Context, conn *wire.Conn, spec guestapi.Process) (guestapi.Exit, error) {
	if err := s.home.Unstage(); err != nil {
		return guestapi.Exit{}, err
	}
	ignored.Mark(spec.Dir)
	agent, err := s.start(spec)
	if err != nil {
		return guestapi.Exit{}, err
	}
	s.mu.Lock()
	s.agent = agent
	s.mu.Unlock()
	var viewer *viewer
	if !spec.Detached {
		viewer = agent.output.attach(conn)
	}
	// What the agent left running may hold its output open, and the session ends with the agent.
	go agent.run(s.endOthers)
	if err := conn.Send(wire.Started, nil); err != nil || spec.Detached {
		return guestapi.Exit{}, err
	}
	return agent.serve(ctx, viewer)
}

func (s *server) execProgram(ctx context.Context, conn *wire.Conn, spec guestapi.Process) (guestapi.Exit, error) {
	program, err := s.start(spec)
	if err != nil {
		return guestapi.Exit{}, err
	}
	viewer := program.output.attach(conn)
	go program.run(program.abandonOutput)
	exit, err := program.serve(ctx, viewer)
	if err != nil {
		program.signal(syscall.SIGHUP)
	}
	return exit, err
}

func (s *server) serveTunnel(conn *net.UnixConn, mux wire.Mux) {
	stdio, err := borrowStdio(conn)
	if err != nil {
		return
	}
	link := tunnel.Inside(stdio)
	s.mu.Lock()
	previous := s.link
	s.link, s.bridgePID = link, peerPID(conn)
	s.mu.Unlock()
	if previous != nil {
		_ = previous.Close()
	}
	for {
		stream, err := link.Accept()
		if err != nil {
			return
		}
		go mux.Serve(context.Background(), stream)
	}
}

// serveDoor gives each connection a stream, which begin makes ready.
func (s *server) serveDoor(door *net.TCPListener, slots chan struct{}, begin func(stream net.Conn) error) {
	for {
		local, err := door.AcceptTCP()
		if err != nil {
			return
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			defer func() { _ = local.Close() }()
			stream, err := s.openStream()
			if err != nil {
				return
			}
			if begin(stream) != nil {
				_ = stream.Close()
				return
			}
			tunnel.Splice(stream, local)
		}()
	}
}

func (s *server) openStream() (net.Conn, error) {
	for deadline := time.Now().Add(tunnelTimeout); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		s.mu.Lock()
		link := s.link
		s.mu.Unlock()
		if link != nil && !link.Ended() {
			return link.Open()
		}
	}
	return nil, errors.New("no supervisor is connected")
}
