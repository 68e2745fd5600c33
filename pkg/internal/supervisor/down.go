package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"forge/pkg/internal/protocol/control"
	"forge/pkg/internal/protocol/wire"
	"forge/pkg/internal/sandbox"
	"forge/pkg/internal/supervisor/gitea"
	"forge/pkg/internal/supervisor/session"
	"forge/pkg/internal/supervisor/store"
	"forge/pkg/internal/text/problem"
)

// down acts on the engines that the install has used, whichever one this shell names.
func (s *supervisor) down(ctx context.Context, conn *wire.Conn, request control.Request[bool]) (outcomes []control.Outcome, err error) {
	// The reply goes out first.
	defer context.AfterFunc(ctx, s.exit)
	ctx, purge := context.WithoutCancel(ctx), request.Args
	last, err := hostSetting.Get(s.store)
	if err != nil || last.Engine.Host == "" {
		s.purged.Store(purge && err == nil)
		return nil, err
	}
	on, err := s.use(ctx, last)
	var stranded error
	if err != nil && last.Cluster != nil {
		stranded, last.Cluster = problem.Wrap(err, "the rest has stopped, but no pod was", "Run a command there once the cluster answers, then this again."), nil
		on, err = s.use(ctx, last)
	}
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	if err != nil {
		return nil, problem.Wrap(err, "the supervisor has ended, but no container was stopped or removed", "Start that engine, and run this again.")
	}
	outcomes, err = on.stopAll(ctx)
	if err = errors.Join(err, on.stopForge(ctx)); err == nil && purge {
		err = errors.Join(discardAll(ctx, on.engine), s.tidyOthers(ctx, session.Caller{Conn: conn}, last.Engine, discardAll))
		if err == nil {
			err = s.purgeServices(ctx, session.Caller{Conn: conn})
		}
		s.purged.Store(err == nil)
		return outcomes, err
	} else if err == nil {
		err = s.tidyOthers(ctx, session.Caller{Conn: conn}, last.Engine, func(ctx context.Context, engine *sandbox.Engine) error {
			return gitea.New(engine, s.store).Stop(ctx)
		})
	}
	return outcomes, errors.Join(err, stranded)
}

// tidyOthers visits the engines that were used earlier. One that is gone for good must not stand in the way for ever.
func (s *supervisor) tidyOthers(ctx context.Context, caller session.Caller, done sandbox.Endpoint, tidy func(context.Context, *sandbox.Engine) error) error {
	engines, err := enginesSetting.Get(s.store)
	install, idErr := s.installID()
	if err = errors.Join(err, idErr); err != nil {
		return err
	}
	for _, endpoint := range slices.DeleteFunc(engines, func(endpoint sandbox.Endpoint) bool { return endpoint == done }) {
		if engine, unreachable := sandbox.Connect(ctx, endpoint, install); unreachable == nil {
			err = errors.Join(err, tidy(ctx, engine), engine.Close())
		} else {
			caller.Notice(fmt.Sprintf("the engine at %s does not answer, so what is named forge-%s-* there stays as it is", endpoint.Host, install))
		}
	}
	return err
}

func (r *runtime) stopAll(ctx context.Context) ([]control.Outcome, error) {
	jobs, err := r.jobs.Stop(ctx, everyJob)
	if err != nil {
		return nil, err
	}
	r.sessions.DropSpare()
	names := r.sessions.Held()
	outcomes, failures := make([]control.Outcome, len(names)), make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() { outcomes[i], failures[i] = r.sessions.Stop(ctx, name) })
	}
	stopping.Wait()
	outcomes = slices.DeleteFunc(outcomes, func(o control.Outcome) bool { return o.Session.State != store.Stopped })
	if len(jobs) > 0 {
		outcomes = append(outcomes, control.Outcome{Jobs: jobs})
	}
	return outcomes, errors.Join(failures...)
}

func discardAll(ctx context.Context, engine *sandbox.Engine) error {
	names, err := engine.Names(ctx)
	for name := range names {
		err = errors.Join(err, engine.Discard(ctx, name))
	}
	return err
}
