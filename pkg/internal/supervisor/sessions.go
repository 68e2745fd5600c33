package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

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
	outcome, err := c.sessions.Attach(ctx, c.caller, record, attachment.Size)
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
	record, err := c.find(ctx, name)
	if err != nil {
		return control.Outcome{}, err
	}
	outcome, err := c.sessions.Stop(ctx, record.Name)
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

func (s *supervisor) down(ctx context.Context, conn *wire.Conn, request control.Request[bool]) ([]control.Outcome, error) {
	purge := request.Args
	on, err := s.use(ctx, request.Host)
	if used, _ := hostSetting.Get(s.store); err != nil && purge && used.Engine.Host != "" {
		return nil, err
	}
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	// The reply goes out first.
	defer context.AfterFunc(ctx, s.exit)
	if err != nil {
		s.purged.Store(purge)
		session.Caller{Conn: conn}.Notice("no container was stopped, because " + err.Error())
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Hour)
	defer cancel()
	outcomes, err := on.stopAll(ctx)
	if err = errors.Join(err, on.forge.Stop(ctx)); err == nil && purge {
		err = on.discardAll(ctx)
		s.purged.Store(err == nil)
	}
	return outcomes, err
}

func (r *runtime) stopAll(ctx context.Context) ([]control.Outcome, error) {
	names := r.sessions.Held()
	outcomes, failures := make([]control.Outcome, len(names)), make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() { outcomes[i], failures[i] = r.sessions.Stop(ctx, name) })
	}
	stopping.Wait()
	return slices.DeleteFunc(outcomes, func(o control.Outcome) bool { return o.Session.State != store.Stopped }), errors.Join(failures...)
}

func (r *runtime) discardAll(ctx context.Context) error {
	names, err := r.engine.Names(ctx)
	for name := range names {
		err = errors.Join(err, r.engine.Discard(ctx, name))
	}
	return err
}
