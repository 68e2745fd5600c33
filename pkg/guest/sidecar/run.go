//go:build linux

package sidecar

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/sleep"
)

const (
	// lateInterval is how often a service that is ready is looked at for the ports that it has yet to open.
	lateInterval = 500 * time.Millisecond
	// outputDelay is how long a program's children may hold its output open after it has exited.
	outputDelay = 100 * time.Millisecond
)

// run is one life of a service. Where a method says so, a nil one is a service that has not been started.
type run struct {
	guestapi.Service
	container Container
	log       tail
	cancel    context.CancelFunc
	// first is the id of its first process, and doubted is when it began to have only doubtful ports open.
	first   int
	doubted time.Time
	// published are the listeners of its published ports, and unpublished is closed once they are free again.
	published   []net.Listener
	unpublished chan struct{}
	// decided is closed once the service is ready, or failure says why it is not.
	decided chan struct{}
	failure error
	// ended is closed once no process is left. Then ending says how the service ended, and code is its exit code.
	ended  chan struct{}
	ending string
	code   int
}

func launch(service guestapi.Service, container Container) *run {
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{
		Service: service, container: container, cancel: cancel,
		decided: make(chan struct{}), ended: make(chan struct{}), unpublished: make(chan struct{}),
	}
	cmd := r.command(ctx, r.Args)
	cmd.Stdout, cmd.Stderr = &r.log, &r.log
	err := cmd.Start()
	if err == nil {
		r.first = cmd.Process.Pid
	} else {
		cancel()
	}
	go func() {
		defer close(r.ended)
		defer cancel()
		if err == nil {
			err = cmd.Wait()
		}
		container.KillAll()
		r.code, r.ending = -1, fmt.Sprint("could not run: ", err)
		if cmd.ProcessState != nil {
			r.code = guestapi.ExitCode(cmd.ProcessState.Sys().(syscall.WaitStatus))
			r.ending = fmt.Sprint("exited with ", r.code)
		}
		if r.code == killed {
			r.ending = "was killed, perhaps for want of memory"
		}
	}()
	go func() {
		defer close(r.unpublished)
		if what := r.await(ctx); what != "" {
			r.failure = explain(r.Name, what, string(r.log.bytes()))
		}
		unopened := r.mirror(r.targets())
		close(r.decided)
		for len(unopened) > 0 && sleep.For(ctx, lateInterval) {
			unopened = r.mirror(unopened)
		}
		<-ctx.Done()
		for _, listener := range r.published {
			_ = listener.Close()
		}
	}()
	return r
}

const killed = 128 + int(syscall.SIGKILL)

// command runs as the service does, with none of the guest's own variables.
func (r *run) command(ctx context.Context, args []string) *exec.Cmd {
	// Go looks for a program on the PATH of this process, and an image may have no shell to do it.
	for _, variable := range r.Env {
		if folders, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			_ = os.Setenv("PATH", folders)
		}
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...) //nolint:gosec // running it is the job
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Dir, r.Env, outputDelay
	// A script that signals its own group must not end the guest.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (r *run) stop() {
	r.cancel()
	<-r.ended
	<-r.unpublished
	// Commands may have been run in a service that had ended.
	r.container.KillAll()
}

// status takes nil.
func (r *run) status() status {
	switch {
	case r == nil:
		return status{Text: "has not been started", Down: true}
	case isClosed(r.ended):
		return status{Text: r.ending, Down: !r.isDone()}
	case !isClosed(r.decided):
		return status{Text: "is starting"}
	case r.failure != nil:
		return status{Text: "runs, but did not become ready", Down: true}
	}
	return status{Text: "is running"}
}

// printed takes nil.
func (r *run) printed() []byte {
	if r == nil {
		return nil
	}
	return r.log.bytes()
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
