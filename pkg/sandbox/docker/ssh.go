package docker

import (
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"forge/pkg/api/sleep"
	"forge/pkg/api/ssh"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

var socketPath = regexp.MustCompile(`^[\w./-]*$`)

// sshDialer reaches an engine as the Docker CLI does: each connection is one ssh, to the other machine's own CLI.
type sshDialer struct {
	to     ssh.Destination
	script string
	// failure is why the latest connection gave no answer. The engine's client would hide it.
	failure atomic.Pointer[error]
}

func newSSHDialer(host string) (*sshDialer, error) {
	address, socket, _ := strings.Cut(strings.TrimPrefix(host, model.SSHScheme), "/")
	to, err := ssh.Parse(address)
	if err != nil || !socketPath.MatchString(socket) {
		return nil, problem.New("cannot use the engine address "+host,
			"Set DOCKER_HOST to one such as ssh://me@host, ssh://me@host:2222 or ssh://me@host/run/user/1000/docker.sock.")
	}
	script := `command -v docker >/dev/null && exec docker system dial-stdio; exec podman system dial-stdio`
	if socket != "" {
		script = "export DOCKER_HOST=unix:///" + socket + " CONTAINER_HOST=unix:///" + socket + "; " + script
	}
	return &sshDialer{to: to, script: script}, nil
}

func (d *sshDialer) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	// Sessions that wait for their engine must not look like an attack on its sshd.
	if d.failure.Load() != nil && !sleep.For(ctx, 2*time.Second) {
		return nil, ctx.Err()
	}
	// The supervisor has no terminal to ask at.
	conn, err := ssh.Start(d.to, d.script, false)
	if err != nil {
		d.failure.Store(&err)
		return nil, err
	}
	return &sshConn{Conn: conn, dialer: d}, nil
}

// explain returns ssh's reason for a request's failure, or nil if it has none.
func (d *sshDialer) explain() error {
	if d == nil || d.failure.Load() == nil {
		return nil
	}
	err := *d.failure.Load()
	if errors.Is(err, ssh.ErrNoProgram) {
		return problem.New("neither docker nor podman is installed on "+d.to.String(), "Install one there, where `"+d.to.Command()+" docker version` finds it.")
	} else if _, ran := errors.AsType[*ssh.ExitError](err); ran {
		return problem.Wrap(err, "no container engine answers on "+d.to.String(), "Start it there, and check `"+d.to.Command()+" docker version`.")
	}
	return err
}

// sshConn notes whether it is ever answered.
type sshConn struct {
	*ssh.Conn
	dialer   *sshDialer
	answered atomic.Bool
}

func (c *sshConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.answered.Swap(true) {
		c.dialer.failure.Store(nil)
	}
	c.note(err)
	return n, err
}

func (c *sshConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.note(err)
	return n, err
}

func (c *sshConn) note(err error) {
	if err != nil && !errors.Is(err, net.ErrClosed) && !c.answered.Load() {
		c.dialer.failure.Store(new(c.Failure()))
	}
}
