package session

import (
	"context"
	"errors"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// unseen keeps the last output of an agent that ended with nobody attached, for the next to attach.
func unseen(session string) model.Setting[[]wire.Frame] {
	return model.Setting[[]wire.Frame]("unseen output of " + session)
}

// Outcome is where a session stands when a call on it returns.
type Outcome struct {
	Session model.Session
	// Displaced means that another terminal has attached. Interrupted means that the caller should attach again.
	Displaced, Interrupted bool
}

// Attach joins the caller to a session's agent until the session ends. One that has ended gives its outcome at once.
func (m *Manager) Attach(ctx context.Context, caller Caller, record model.Session, attachment api.AttachRequest) (Outcome, error) {
	s := m.lookup(record.Name)
	if s == nil {
		return m.outcome(caller, record.Name)
	}
	var exit guestapi.Exit
	var err error
	if s.working.Err() == nil && !attachment.OnlyWait {
		exit, err = call(ctx, s, guestapi.Attach, attachment.Size, caller.relay())
	}
	return s.afterViewing(ctx, caller, exit, err, attachment.OnlyWait)
}

// afterViewing turns the end of a view of the agent into the caller's answer.
func (s *live) afterViewing(ctx context.Context, caller Caller, exit guestapi.Exit, viewErr error, onlyWaiting bool) (Outcome, error) {
	if exit.Displaced {
		return Outcome{Session: s.snapshot(), Displaced: true}, nil
	}
	var retry <-chan time.Time
	if viewErr != nil && s.working.Err() == nil {
		retry = time.After(reconnectDelay)
	} else if !onlyWaiting && s.open.Err() == nil {
		caller.Progress("saving the work")
	}
	select {
	case <-s.ended:
	case <-retry:
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	if record := s.snapshot(); record.State == model.Running {
		return Outcome{Session: record, Interrupted: true}, nil
	}
	return s.outcome(caller, s.name)
}

func (m *Manager) outcome(caller Caller, name string) (Outcome, error) {
	record, err := m.current(name)
	if err != nil {
		return Outcome{}, err
	}
	frames, err := unseen(name).Get(m.Store)
	for _, frame := range frames {
		err = errors.Join(err, caller.output(frame))
	}
	if len(frames) > 0 && err == nil {
		err = unseen(name).Delete(m.Store)
	}
	return Outcome{Session: record}, err
}

// current returns the record of a session that this manager does not see running.
func (m *Manager) current(name string) (model.Session, error) {
	if s := m.lookup(name); s != nil && s.snapshot().State != "" {
		return s.snapshot(), nil
	}
	record, err := m.Store.Session(name)
	if err == nil && record.State == model.Running {
		err = m.errUnheld(record)
	}
	return record, err
}

// running returns a session whose agent is at work, once its tunnel is up.
func (m *Manager) running(ctx context.Context, record model.Session) (*live, error) {
	s := m.lookup(record.Name)
	for s != nil && s.working.Err() == nil && s.snapshot().State == model.Running && ctx.Err() == nil {
		if s.connected() {
			return s, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, problem.New("session "+record.Name+" is not running", "Start it again with `forge resume "+record.Name+"`.")
}

// Shell runs a second program in a session's checkout, with the agent's environment.
func (m *Manager) Shell(ctx context.Context, caller Caller, record model.Session, beside api.ExecRequest) (guestapi.Exit, error) {
	s, err := m.running(ctx, record)
	if err != nil {
		return guestapi.Exit{}, err
	}
	process := guestapi.Process{Args: beside.Args, Dir: record.Dir, Env: record.Env, Terminal: beside.Terminal}
	exit, err := call(ctx, s, guestapi.Exec, process, caller.relay())
	if errors.Is(err, errNoTunnel) {
		err = problem.Wrap(err, "the shell was cut off", "See `forge status --all`.")
	}
	return exit, err
}

// Signal sends a signal to a session's agent.
func (m *Manager) Signal(ctx context.Context, record model.Session, number int) error {
	s, err := m.running(ctx, record)
	if err == nil {
		_, err = call(ctx, s, guestapi.Signal, number, wire.Exchange{})
	}
	return err
}
