package control

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sync/semaphore"

	"forge/pkg/api/sleep"
	"forge/pkg/api/ssh"
	"forge/pkg/api/wire"
	"forge/pkg/text/problem"
)

const (
	// loginTimeout leaves a person time to type a password.
	loginTimeout = 2 * time.Minute
	// outageTimeout is how long a command waits for a link that has dropped. Time that this machine sleeps does not count.
	outageTimeout = 10 * time.Minute
	maxRetryPause = 10 * time.Second
	// maxBanner bounds what a login shell may print before forge starts.
	maxBanner = 64 << 10
)

// Server is another machine whose supervisor runs the sessions. All of a command's calls share one ssh,
// to `forge serve --stdio` there.
type Server struct {
	To      ssh.Destination
	version string
	link    atomic.Pointer[yamux.Session]
	// dialling lets calls that wait out one outage share its attempts.
	dialling *semaphore.Weighted
}

// Connect logs in to a server whose forge has this version. Only here may ssh ask at the terminal.
func Connect(ctx context.Context, to ssh.Destination, version string, report Reporter) (*Server, error) {
	s := &Server{To: to, version: version, dialling: semaphore.NewWeighted(1)}
	if err := s.connect(ctx, report); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the link. Sessions go on.
func (s *Server) Close() {
	if s != nil {
		_ = s.link.Load().Close()
	}
}

// Dropped reports whether the link is down. Without a server it never is.
func (s *Server) Dropped() bool { return s != nil && s.link.Load().IsClosed() }

// connect lets ssh ask questions if there is someone to report to.
func (s *Server) connect(ctx context.Context, report Reporter) error {
	conn, err := ssh.Start(s.To, "exec forge serve --stdio", report != nil)
	if err != nil {
		return err
	}
	if report != nil {
		// Some logins print an address to visit, and wait.
		defer time.AfterFunc(3*time.Second, func() {
			if said := conn.Said(); said != "" {
				report.Notice("ssh says: " + said)
			}
		}).Stop()
	}
	_ = conn.SetReadDeadline(time.Now().Add(loginTimeout))
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	reader := bufio.NewReaderSize(conn, maxBanner)
	theirs, err := readGreeting(reader)
	if !keep() {
		return ctx.Err()
	}
	if err != nil {
		err = s.explain(conn.Failure())
	} else if ours := greetingOf(s.version); theirs != ours {
		err = problem.New(fmt.Sprintf("forge is %s here, and %s on %s", ours, theirs, s.To),
			"Install the same version on both. Sessions that are running carry on.")
	}
	if err != nil {
		_ = conn.Close()
		return err
	}
	_ = conn.SetReadDeadline(time.Time{})
	link, err := yamux.Client(stdio{reader, conn}, linkConfig())
	if err == nil {
		s.link.Store(link)
	}
	return err
}

func readGreeting(reader *bufio.Reader) (theirs greeting, err error) {
	for read := 0; read < maxBanner; {
		line, err := reader.ReadSlice('\n')
		if err != nil {
			return theirs, err
		}
		if _, encoded, found := strings.Cut(string(line), greetingMark); found {
			return theirs, json.Unmarshal([]byte(encoded), &theirs)
		}
		read += len(line)
	}
	return theirs, io.ErrNoProgress
}

func (s *Server) explain(err error) error {
	const exitUsage = 2
	exit, ran := errors.AsType[*ssh.ExitError](err)
	switch {
	case errors.Is(err, ssh.ErrNoProgram):
		return problem.New("forge is not installed on "+s.To.String(),
			"Install the same version there, in ~/go/bin, ~/.local/bin or /usr/local/bin.")
	case ran && exit.Code == exitUsage:
		return problem.Wrap(err, fmt.Sprintf("forge is %s here, and on %s it is too old to be a server, or another program",
			s.version, s.To), "Install the same version on both.")
	case ran:
		return problem.Wrap(err, "forge did not start on "+s.To.String(), "Check that `"+s.To.Command()+" forge status` works.")
	}
	return err
}

// Reconnect waits until a link that has dropped is up again.
func (s *Server) Reconnect(ctx context.Context, report Reporter) error {
	if !s.Dropped() {
		return nil
	}
	report.Notice("the link to " + s.To.String() + " has dropped, and sessions carry on there. Reconnecting; Ctrl-C stops waiting")
	began := time.Now()
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, maxRetryPause) {
		if err := s.redial(ctx, pause); !errors.Is(err, ssh.ErrUnreachable) || time.Since(began) > outageTimeout {
			return err
		}
	}
}

func (s *Server) redial(ctx context.Context, pause time.Duration) error {
	if err := s.dialling.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.dialling.Release(1)
	if !s.Dropped() {
		return nil
	}
	if !sleep.For(ctx, pause) {
		return ctx.Err()
	}
	return s.connect(ctx, nil)
}

// open returns a connection for one call to the server's supervisor, or to its `forge serve --stdio`.
func (s *Server) open(ctx context.Context, to recipient) (net.Conn, error) {
	stream, err := s.link.Load().Open()
	if err != nil {
		return nil, s.lost(errDropped)
	}
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })()
	var refusal problem.Error
	if _, err = stream.Write([]byte{byte(to)}); err == nil {
		// Nothing follows the answer until the call is made, so the decoder takes no more than its own.
		err = json.NewDecoder(stream).Decode(&refusal)
	}
	if err == nil && refusal.Cause == "" {
		return stream, nil
	}
	_ = stream.Close()
	if refusal.Cause != "" {
		return nil, s.Blame(&refusal)
	}
	return nil, cmp.Or(ctx.Err(), s.lost(errDropped))
}

// errDropped is a link that ended as a call was about to be made.
var errDropped = errors.New("the connection closed before the call began")

// IsDisconnected reports whether a call ended for want of a connection, and not with an answer.
func IsDisconnected(err error) bool { return wire.IsBroken(err) || errors.Is(err, errDropped) }

func (s *Server) lost(err error) error {
	if s.Dropped() {
		return problem.Wrap(err, "the link to "+s.To.String()+" dropped",
			"Sessions that had started carry on there. Run the command again.")
	}
	return problem.Wrap(err, "the supervisor on "+s.To.String()+" went away",
		"Run the command again. Its log is supervisor.log, in forge's state folder there.")
}

// Blame says that a failure is the server's, and not this machine's.
func (s *Server) Blame(err error) error {
	return fmt.Errorf("on %s: %w", s.To, err)
}

// Ask makes a call that the server answers without its supervisor.
func Ask[In, Out any](ctx context.Context, s *Server, op wire.Op[In, Out], in In) (out Out, err error) {
	stream, err := s.open(ctx, toMachine)
	if err != nil {
		return out, err
	}
	out, err = op.Call(ctx, stream, in, wire.Exchange{})
	if wire.IsBroken(err) {
		return out, s.lost(err)
	}
	if err != nil {
		return out, s.Blame(err)
	}
	return out, nil
}
