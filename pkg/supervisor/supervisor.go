// Package supervisor is the long-lived process that owns an install's containers, policy and state.
package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

const idleTimeout = 30 * time.Minute

// supervisor serves one install.
type supervisor struct {
	paths config.Paths
	store *store.Store
	log   *slog.Logger
	audit *audit.Log

	// exit ends the supervisor, and leaves its containers running.
	exit     context.CancelFunc
	purged   atomic.Bool
	calls    atomic.Int64
	lastCall atomic.Int64
	// host is the latest command's settings.
	host atomic.Pointer[api.Host]
	// loss is set until the user has been told that the state was gone.
	loss atomic.Pointer[stateLoss]

	runtime atomic.Pointer[runtime]
	// switching is held to change runtime. The old one must have let go of its sessions before the next adopts any.
	switching sync.Mutex
	// naming is held to read the install's name, which the first to ask makes up.
	naming sync.Mutex
	// closing refuses new work while `forge down` is under way.
	closing atomic.Bool
}

// Serve runs the supervisor until ctx ends or it is told to go. With exitWhenIdle it also goes after half an hour of nothing.
func Serve(ctx context.Context, paths config.Paths, log *slog.Logger, exitWhenIdle bool) error {
	stopSamplingMemory()
	self, err := api.Self()
	if err = errors.Join(err, paths.Create()); err != nil {
		return err
	}
	lock := config.Lock(paths)
	// A CLI takes the lock for an instant, to see whether it is free.
	waiting, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if locked, _ := lock.TryLockContext(waiting, 5*time.Millisecond); !locked {
		return problem.New("a supervisor is already running", "It needs no second one. `forge down` ends it.")
	}
	defer func() { _ = lock.Close() }()
	state, err := openState(paths, log)
	if err != nil {
		return err
	}
	s := &supervisor{paths: paths, store: state, log: log, audit: audit.Open(state, log)}
	if loss, _ := stateLossSetting.Get(state); loss != "" {
		s.loss.Store(&loss)
	}
	ctx, s.exit = context.WithCancel(ctx)
	defer s.exit()
	go s.reportOnSignal(ctx)
	if exitWhenIdle {
		go s.exitWhenIdle(ctx)
	}
	err = errors.Join(s.listen(ctx, s.handlers(self)), closeState(paths, state))
	if s.purged.Load() {
		err = errors.Join(err, removeState(paths))
	}
	return err
}

func (s *supervisor) listen(ctx context.Context, mux wire.Mux) error {
	socket := s.paths.Socket()
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	if err := os.Chmod(socket, 0o600); err != nil {
		return errors.Join(err, listener.Close())
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	s.log.Info("listening", "socket", socket, "pid", os.Getpid())
	trim := time.AfterFunc(trimDelay, trimMemory)
	defer trim.Stop()
	var serving sync.WaitGroup
	serving.Go(func() { s.recoverSessions(ctx) })
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Most likely there are too many open files for the moment.
			continue
		}
		serving.Go(func() {
			s.calls.Add(1)
			defer s.calls.Add(-1)
			mux.Serve(ctx, conn)
			s.lastCall.Store(time.Now().Unix())
			trim.Reset(trimDelay)
		})
	}
	serving.Wait()
	s.switching.Lock()
	defer s.switching.Unlock()
	s.dropRuntime()
	s.audit.Close()
	return nil
}

func (s *supervisor) exitWhenIdle(ctx context.Context) {
	s.lastCall.Store(time.Now().Unix())
	for ticks := time.Tick(time.Minute); ctx.Err() == nil; <-ticks {
		s.exitIfIdle(ctx)
	}
}

// exitIfIdle keeps the lock until the forge has stopped, because the exit lets go of the engine.
func (s *supervisor) exitIfIdle(ctx context.Context) {
	s.switching.Lock()
	defer s.switching.Unlock()
	r := s.runtime.Load()
	if s.calls.Load() > 0 || (r != nil && r.busy()) {
		s.lastCall.Store(time.Now().Unix())
	}
	if time.Since(time.Unix(s.lastCall.Load(), 0)) <= idleTimeout {
		return
	}
	// Commands that come from now on wait for this supervisor's lock, and start the next.
	s.exit()
	if r != nil {
		ctx := context.WithoutCancel(ctx)
		s.log.Info("idle, so stopping the forge", "error", errors.Join(r.backup.Flush(ctx), r.stopForge(ctx)))
	}
}

// reportOnSignal logs what every goroutine is doing at each SIGUSR1, for the report of a hang or a leak.
func (s *supervisor) reportOnSignal(ctx context.Context) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	defer signal.Stop(signals)
	for {
		select {
		case <-signals:
			var stacks strings.Builder
			goroutines := pprof.Lookup("goroutine")
			_ = goroutines.WriteTo(&stacks, 1)
			s.log.Info("goroutines", "count", goroutines.Count(), "stacks", stacks.String())
		case <-ctx.Done():
			return
		}
	}
}
