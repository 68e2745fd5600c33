//go:build linux

package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/model"
)

const (
	// maxLog is how much of a service's output is kept, from its end.
	maxLog = 1 << 20
	// An open port costs nothing to look for. A health check is a process, or several.
	portInterval   = 10 * time.Millisecond
	healthInterval = 200 * time.Millisecond
	// healthTimeout is for one try, which may hang on a server that is only half up.
	healthTimeout = 30 * time.Second
	// settleTime is how long a doubtful port must be open to count, or else half of the service's time.
	settleTime = 20 * time.Second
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
			r.code = exitCode(cmd.ProcessState)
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
		unopened := r.mirror(r.Ports)
		close(r.decided)
		for len(unopened) > 0 && pause(ctx, lateInterval) {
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

func exitCode(state *os.ProcessState) int {
	if wait := state.Sys().(syscall.WaitStatus); wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return state.ExitCode()
}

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

// await returns nothing once the service is ready, or else what it did instead. ctx ends with the service.
func (r *run) await(ctx context.Context) string {
	limit := time.Duration(r.Seconds) * time.Second
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	lacks := "it has not exited"
	for !r.Completes && waiting.Err() == nil {
		now, interval := r.lacks(waiting)
		if now == "" {
			return r.publish()
		}
		// A health check that the deadline has cut short says nothing.
		if waiting.Err() == nil {
			lacks = now
		}
		pause(waiting, interval)
	}
	if <-waiting.Done(); ctx.Err() == nil {
		return fmt.Sprintf("was not ready after %s: %s", limit, lacks)
	}
	// One that nobody can ask whether it is ready may be a job that is done.
	if <-r.ended; r.isDone() {
		return ""
	}
	return r.ending
}

// isDone reports whether a service that has ended was a job, and did it.
func (r *run) isDone() bool { return r.code == 0 && (r.Completes || len(r.Ports) == 0) }

// pause reports false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// listens reports whether the service has opened its ports. Three cases are doubtful, and count only once they have lasted:
// a port that may be a temporary server's, one that the image does not name, and only some of those that the Compose file names.
func (r *run) listens() bool {
	isWanted := func(port uint16) bool { return slices.Contains(r.Listens, port) }
	all, meant := r.container.Serving(r.first)
	// A health check knows better than the other ports do.
	isShut := func(port uint16) bool { return !slices.Contains(meant, port) }
	lacksSome := len(r.Ports) > 0 && len(r.Health) == 0 && slices.ContainsFunc(r.Listens, isShut)
	if slices.ContainsFunc(meant, isWanted) && !lacksSome {
		return true
	}
	isDoubtful := slices.ContainsFunc(all, isWanted) || len(r.Ports) == 0 && len(meant) > 0
	if !isDoubtful || r.doubted.IsZero() {
		r.doubted = time.Now()
	}
	return time.Since(r.doubted) >= min(settleTime, time.Duration(r.Seconds)*time.Second/2)
}

// lacks says what keeps the service from being ready, and when to look again.
func (r *run) lacks(ctx context.Context) (string, time.Duration) {
	// A database's health check can pass on the private server that runs its init scripts, which opens no port.
	if len(r.Listens) > 0 && !r.listens() {
		return "it does not listen on port " + strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Listens), "[]"), " ", " or "), portInterval
	}
	if len(r.Health) == 0 {
		return "", 0
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	var printed tail
	check := r.command(ctx, r.Health)
	check.Stdout, check.Stderr = &printed, &printed
	if err := check.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Sprintf("its health check fails with %v %.200s", err, strings.Join(strings.Fields(string(printed.bytes())), " ")), healthInterval
	}
	return "", 0
}

// publish has the service answer at the published ports that are not its own, on both loopback addresses.
func (r *run) publish() string {
	for _, port := range r.Ports {
		if port.Published == 0 || port.Published == port.Target {
			continue
		}
		_ = r.forward(net.IPv6loopback, port.Published, port.Target)
		if err := r.forward(ipv4Loopback(), port.Published, port.Target); err != nil {
			return fmt.Sprintf("cannot have port %d: %v", port.Published, err)
		}
	}
	return ""
}

// mirror has the service's own published ports answer at ::1, because many servers listen on IPv4 alone while localhost is ::1 first.
// It returns those that the service has yet to open. A listener at ::1 would keep it from opening one on every address.
func (r *run) mirror(ports []model.ServicePort) (unopened []model.ServicePort) {
	open, _ := r.container.Serving(r.first)
	for _, port := range ports {
		switch {
		case port.Published != port.Target:
		case slices.Contains(open, port.Target):
			_ = r.forward(net.IPv6loopback, port.Published, port.Target)
		default:
			unopened = append(unopened, port)
		}
	}
	return unopened
}

func ipv4Loopback() net.IP { return net.IPv4(127, 0, 0, 1) }

func (r *run) forward(host net.IP, from, to uint16) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: host, Port: int(from)})
	if err != nil {
		return err
	}
	r.published = append(r.published, listener)
	go func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = client.Close() }()
				if server, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: ipv4Loopback(), Port: int(to)}); err == nil {
					defer func() { _ = server.Close() }()
					tunnel.Splice(halfClosing{client}, server)
				}
			}()
		}
	}()
	return nil
}

// halfClosing closes as a tunnel's stream does, so that a client still gets its reply after the server has finished writing.
type halfClosing struct{ *net.TCPConn }

func (c halfClosing) Close() error { return c.CloseWrite() }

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

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 2*maxLog {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-maxLog:]...)
	}
	return len(p), nil
}

func (t *tail) bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.kept[max(0, len(t.kept)-maxLog):])
}
