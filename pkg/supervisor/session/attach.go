package session

import (
	"context"
	"errors"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/events"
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
func (m *Manager) Attach(ctx context.Context, caller Caller, name string, request api.AttachRequest) (Outcome, error) {
	o := m.lookup(name)
	if o == nil {
		record, err := m.current(name)
		if err != nil {
			return Outcome{}, err
		}
		return m.services.outcome(caller, record)
	}
	var ended view
	if o.working.Err() == nil && !request.OnlyWait {
		exchange, leave := o.viewOf(caller)
		ended.exit, ended.err = sandbox.Call(ctx, o.box, guestapi.Attach, request.Size, exchange)
		leave()
	}
	return o.afterViewing(ctx, caller, ended, request.OnlyWait)
}

// afterViewing turns the end of a view of the agent into the caller's answer.
func (o *owner) afterViewing(ctx context.Context, caller Caller, ended view, onlyWaiting bool) (Outcome, error) {
	if ended.exit.Displaced {
		return Outcome{Session: o.record(), Displaced: true}, nil
	}
	waiting, cancel := ctx, func() {}
	if ended.err != nil && o.working.Err() == nil {
		// Only the tunnel may have broken.
		waiting, cancel = context.WithTimeout(ctx, reconnectDelay)
	} else if !onlyWaiting && o.open.Err() == nil {
		caller.Progress("saving the work")
	}
	defer cancel()
	if o.awaitSaved(waiting) != nil && ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	}
	record := o.record()
	if record.State == model.Running {
		return Outcome{Session: record, Interrupted: true}, nil
	}
	return o.services.outcome(caller, record)
}

// outcome gives the caller what an ended session's agent printed while nobody was attached.
func (s *Services) outcome(caller Caller, record model.Session) (Outcome, error) {
	frames, err := unseen(record.Name).Get(s.Store)
	for _, frame := range frames {
		err = errors.Join(err, caller.output(frame))
	}
	if len(frames) > 0 && err == nil {
		err = unseen(record.Name).Delete(s.Store)
	}
	return Outcome{Session: record}, err
}

// LastOutput returns what an agent printed on one stream while nobody was attached.
func (m *Manager) LastOutput(name string, stream wire.Kind) string {
	frames, _ := unseen(name).Get(m.services.Store)
	var text []byte
	for _, frame := range frames {
		if frame.Kind == stream {
			text = append(text, frame.Payload...)
		}
	}
	return string(text)
}

// running returns the owner of a session whose agent is at work, once its tunnel is up.
func (m *Manager) running(ctx context.Context, name string) (*owner, error) {
	for range m.services.Store.Stream.Changes(ctx, events.Session(name)) {
		o := m.lookup(name)
		if o == nil || o.working.Err() != nil || o.phase() == preparing {
			break
		}
		if o.phase() == running && o.box.Connected() {
			return o, nil
		}
	}
	return nil, problem.New("session "+name+" is not running", "Start it again with `forge resume "+name+"`.")
}

// Shell runs a second program in a session's checkout, with the agent's environment.
func (m *Manager) Shell(ctx context.Context, caller Caller, name string, request api.ExecRequest) (guestapi.Exit, error) {
	o, err := m.running(ctx, name)
	if err != nil {
		return guestapi.Exit{}, err
	}
	record := o.record()
	process := guestapi.Process{Args: request.Args, Dir: record.Dir, Subfolder: record.Subfolder, Env: record.Env, Terminal: request.Terminal}
	exit, err := sandbox.Call(ctx, o.box, guestapi.Exec, process, caller.relay())
	if errors.Is(err, sandbox.ErrNoTunnel) {
		err = problem.Wrap(err, "the shell was cut off", "See `forge status --all`.")
	}
	return exit, err
}

// Signal sends a signal to a session's agent.
func (m *Manager) Signal(ctx context.Context, name string, number int) error {
	o, err := m.running(ctx, name)
	if err == nil {
		_, err = sandbox.Call(ctx, o.box, guestapi.Signal, number, wire.Exchange{})
	}
	return err
}
