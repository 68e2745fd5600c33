// Package control finds or starts the supervisor, on this machine or on a server, and makes a command's calls to it.
package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/text/problem"
)

const (
	startTimeout = time.Minute
	// A supervisor that has not answered by helloNotice is reported, and one that has not by helloTimeout is given up on.
	helloNotice  = 3 * time.Second
	helloTimeout = 30 * time.Second
	pollInterval = 3 * time.Millisecond
)

// Client reaches one install's supervisor.
type Client struct {
	// Paths are this machine's, with or without a server.
	Paths config.Paths
	// Server is nil if the supervisor is on this machine.
	Server *Server
}

// Dial returns a connection for one call. It starts the supervisor if there is none, and replaces an older one.
func (c Client) Dial(ctx context.Context, notice func(string)) (net.Conn, error) {
	if c.Server != nil {
		return c.Server.open(ctx, toSupervisor)
	}
	if err := c.Paths.Create(); err != nil {
		return nil, err
	}
	self, err := api.Self()
	if err != nil {
		return nil, err
	}
	slow := time.AfterFunc(helloNotice, func() { notice("the supervisor does not answer. Still trying") })
	running, err := c.Hello(ctx)
	slow.Stop()
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, problem.New(fmt.Sprintf("the supervisor has not answered in %v", helloTimeout),
			"End it with `kill -9 PID`, and try again. Its sessions go on. "+
				"The last `listening` line of "+c.Paths.Log()+" has the PID.")
	}
	if err == nil && !self.Replaces(running) {
		if running.Protocol != api.Protocol {
			return nil, problem.New("a newer forge is running", "Use that one, or upgrade this one.")
		}
		if conn, err := c.connect(); err == nil {
			return conn, nil
		}
	}
	if err := c.start(ctx, self); err != nil {
		return nil, problem.Wrap(err, "the supervisor did not start",
			"Its log is "+c.Paths.Log()+". `forge serve` runs it in this terminal.")
	}
	return c.connect()
}

// start leaves a supervisor running that is not older than self. Commands that come at once take turns.
func (c Client) start(ctx context.Context, self api.Identity) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(c.Paths.State, "start.lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if running, err := c.Hello(ctx); err == nil {
		if !self.Replaces(running) {
			return nil
		}
		// It may exit before it replies, so spawn goes by its lock and not by this call.
		if conn, err := c.connect(); err == nil {
			_, _ = api.Retire.Call(ctx, conn, wire.None{}, wire.Exchange{})
		}
	}
	return c.spawn(ctx)
}

// Hello asks a running supervisor who it is. It starts none.
func (c Client) Hello(ctx context.Context) (api.Identity, error) {
	conn, err := c.connect()
	if err != nil {
		return api.Identity{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	return api.Hello.Call(ctx, conn, wire.None{}, wire.Exchange{})
}

func (c Client) connect() (net.Conn, error) { return net.Dial("unix", c.Paths.Socket()) }

// AwaitExit waits until no supervisor runs, or one answers.
func (c Client) AwaitExit(ctx context.Context) (answers bool, err error) {
	lock := config.Lock(c.Paths)
	defer func() { _ = lock.Close() }()
	for ctx.Err() == nil {
		if free, err := lock.TryLock(); free || err != nil {
			return false, err
		}
		if _, err := c.Hello(ctx); err == nil {
			return true, nil
		}
		time.Sleep(pollInterval)
	}
	return false, ctx.Err()
}

// AwaitDown waits until no supervisor runs.
func (c Client) AwaitDown(ctx context.Context) (err error) {
	if c.Server != nil {
		_, err = Ask(ctx, c.Server, AwaitDown, wire.None{})
		return err
	}
	for answers := true; answers && err == nil; time.Sleep(5 * time.Millisecond) {
		answers, err = c.AwaitExit(ctx)
	}
	return err
}

func (c Client) spawn(ctx context.Context) error {
	if answers, err := c.AwaitExit(ctx); answers || err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, offset, err := openLog(c.Paths.Log())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(program, "serve", "--exit-when-idle") //nolint:gosec // this same program
	// Its own session keeps a closed terminal from ending it, and its folder is one that nobody wants to unmount.
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Env, cmd.Stderr = supervisorEnv(c.Paths), log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		if _, err := c.Hello(ctx); err == nil {
			return nil
		}
		select {
		case <-exited:
			return readFailure(c.Paths.Log(), offset)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
