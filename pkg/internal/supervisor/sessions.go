package supervisor

import (
	"context"
	"slices"

	"forge/pkg/internal/control"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/review"
	"forge/pkg/internal/session"
	"forge/pkg/internal/store"
	"forge/pkg/internal/wire"
)

func (c command) run(ctx context.Context, start control.Start) (control.Outcome, error) {
	if err := c.introduce(c.engine, c.caller); err != nil {
		return control.Outcome{}, err
	}
	outcome, err := c.sessions.Start(ctx, c.caller, c.from.Images, c.slug, start)
	return c.withItems(ctx, outcome), err
}

func (c command) resume(ctx context.Context, resumption control.Resumption) (control.Outcome, error) {
	outcome, err := c.sessions.Resume(ctx, c.caller, c.from.Images, resumption.Session, resumption.Launch)
	return c.withItems(ctx, outcome), err
}

// withItems adds what an ended session opened. Its exit code matters more, so a failure here is only a notice.
func (c command) withItems(ctx context.Context, outcome control.Outcome) control.Outcome {
	if outcome.Session.Name == "" || outcome.Session.State == store.Running {
		return outcome
	}
	var err error
	if outcome.Items, err = c.desk.OpenedBy(ctx, outcome.Session); err != nil {
		c.caller.Notice("cannot list the session's PRs: " + err.Error())
	}
	return outcome
}

func (c command) find(_ context.Context, name string) (store.Session, error) {
	return session.Find(c.store, c.slug, name)
}

func (c command) attach(ctx context.Context, attachment control.Attachment) (control.Outcome, error) {
	record, err := c.find(ctx, attachment.Session)
	if err != nil {
		return control.Outcome{}, err
	}
	outcome, err := c.sessions.Attach(ctx, c.caller, record, attachment)
	return c.withItems(ctx, outcome), err
}

func (c command) shell(ctx context.Context, beside control.Beside) (guestapi.Exit, error) {
	record, err := c.find(ctx, beside.Session)
	if err != nil {
		return guestapi.Exit{}, err
	}
	return c.sessions.Shell(ctx, c.caller, record, beside)
}

func (c command) signal(ctx context.Context, signalling control.Signalling) (wire.None, error) {
	record, err := c.find(ctx, signalling.Session)
	if err == nil {
		err = c.sessions.Signal(ctx, record, signalling.Signal)
	}
	return wire.None{}, err
}

func (c command) stop(ctx context.Context, name string) (control.Outcome, error) {
	if name == control.EveryStart {
		cancelled, err := c.sessions.CancelStarts(ctx)
		return control.Outcome{Cancelled: cancelled}, err
	}
	// Starts come first, so that one which gets away is found running.
	cancelled, err := c.sessions.CancelStart(ctx, c.slug, name)
	if err != nil {
		return control.Outcome{}, err
	}
	record, err := c.find(ctx, name)
	if len(cancelled) > 0 && (record.Name != name || record.State != store.Running) {
		return control.Outcome{Cancelled: cancelled}, nil
	}
	if err == nil && record.Name != name {
		cancelled, err = c.sessions.CancelStart(ctx, c.slug, record.Name) // A resume, named by a prefix.
	}
	if err != nil {
		return control.Outcome{}, err
	}
	outcome, err := c.sessions.Stop(ctx, record.Name)
	outcome.Cancelled = cancelled
	return c.withItems(ctx, outcome), err
}

func (c command) work(ctx context.Context, name string) (control.SessionWork, error) {
	record, err := c.find(ctx, name)
	if err != nil {
		return control.SessionWork{}, err
	}
	return c.sessions.Work(ctx, c.caller, record.Name)
}

// status needs no engine. Without one it gives what was last known, and says so.
func (s *supervisor) status(ctx context.Context, conn *wire.Conn, request control.Request[wire.None]) ([]control.SessionState, error) {
	if left, _ := s.store.SessionsWithWorkspace(); len(left) > 0 {
		if _, err := s.use(ctx, request.Host); err != nil {
			session.Caller{Conn: conn}.Notice("this is what was last known, because " + err.Error())
		}
	}
	records, err := s.store.Sessions()
	if err != nil {
		return nil, err
	}
	var states []control.SessionState
	for _, record := range slices.DeleteFunc(records, func(record store.Session) bool { return record.State == store.Starting }) {
		items, err := review.IDs(s.store, record)
		if err != nil {
			return nil, err
		}
		record.Env, record.Extras = nil, nil
		states = append(states, control.SessionState{Session: record, Items: items})
	}
	return states, nil
}
