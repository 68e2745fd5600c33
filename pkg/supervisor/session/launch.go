package session

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// launch starts the agent. If it never does, undo runs and must release the session.
func (s *live) launch(ctx context.Context, caller Caller, p plan, args []string, undo func()) (Outcome, error) {
	process, given, err := s.process(p, s.snapshot(), args)
	if err != nil {
		undo()
		return Outcome{}, err
	}
	// From here on there may be work, so a supervisor that finds this record must save it.
	err = s.update(func(record *model.Session) {
		record.State, record.Workspace, record.ExitCode, record.EndedAt, record.SaveError = model.Running, model.WorkspaceUnsaved, nil, time.Time{}, ""
		record.RunAt = time.Now()
	})
	s.noteStart(p)
	record, started := s.snapshot(), false
	process.Dir, process.Env, process.Terminal, process.Detached = record.Dir, record.Env, p.Terminal, p.Detached
	if p.Detached && p.Terminal == nil {
		process.Input = cmp.Or(process.Input, new(""))
	}
	exchange := caller.relay()
	relayOutput := exchange.OnFrame
	exchange.OnFrame = func(ctx context.Context, guest *wire.Conn, frame wire.Frame) error {
		if !started {
			started = true
			_ = unseen(s.name).Delete(s.Store) // What an earlier run printed must not pass for this one's.
			go s.watch()
			if p.spare {
				go s.keepSpare(record)
			}
			s.taken(given...)
			if caller.Conn != nil {
				if err := wire.SendValue(caller.Conn, wire.Started, api.SessionOf(record)); err != nil {
					return err
				}
			}
		}
		return relayOutput(ctx, guest, frame)
	}
	var exit guestapi.Exit
	if err == nil {
		exit, err = call(ctx, s, guestapi.Launch, process, exchange)
	}
	switch {
	case !started:
		undo()
		return Outcome{}, fmt.Errorf("cannot start the agent: %w", err)
	case p.Detached:
		return Outcome{Session: record}, nil
	}
	return s.afterViewing(ctx, caller, exit, err, false)
}

// forget removes a session in which no agent has run.
func (s *live) forget() {
	defer s.release()
	s.disconnect()
	s.forgetKey()
	_ = s.Audit.Flush()
	if s.discardSandbox(s.open) == nil {
		s.leftover = s.Store.ForgetSession(s.name)
	}
	if s.leftover != nil {
		s.Log.Error("cannot remove a session that did not start", "session", s.name, "error", s.leftover)
	}
}
