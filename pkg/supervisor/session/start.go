package session

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/setupcache"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

// start is what an owner needs for a new run: of a new session, or of one that is resumed.
type start struct {
	attempt *attempt
	caller  Caller
	plan    plan
	// fill makes the box ready for the agent, and returns the agent's environment.
	fill func(context.Context, *owner) ([]string, error)
	// spare is the box that was kept ready, if the session has taken it.
	spare *sandbox.Box
	// viewing lasts as long as the caller stays. viewed gets the end of their view of the agent.
	viewing context.Context
	viewed  chan view

	// These are set while preparing. resuming are the arguments with which the agent goes on with its conversation.
	resuming []string
	result   setupcache.Key
	process  guestapi.Process
	given    []store.Message
	// ranAs is the record at the moment that the agent started, and nil if it never did.
	ranAs atomic.Pointer[model.Session]
}

// Start runs a new session, and unless it is detached stays with it as Attach does. A start that fails leaves nothing.
func (m *Manager) Start(ctx context.Context, caller Caller, images model.ImageOptions, slug string, request api.StartRequest) (Outcome, error) {
	attempt := m.starts.begin(ctx, slug, request.Name)
	defer attempt.end()
	p, err := m.Planner.plan(attempt.ctx, caller, images, request.Launch)
	if err = attempt.explain(err); err != nil {
		return Outcome{}, err
	}
	record := model.Session{
		Name: request.Name, Workspace: model.WorkspaceUnsaved, StartedAt: time.Now(), Path: request.Path, Slug: slug,
		ForgeSlug: slug, Commit: request.Commit, Local: request.Branch, Dir: path.Join(guestapi.Home, request.Folder),
	}
	p.describe(&record, m.services.Provider)
	run := &start{attempt: attempt, caller: caller, plan: p, viewing: ctx, viewed: make(chan view, 1)}
	run.fill = func(ctx context.Context, o *owner) ([]string, error) {
		env, err := o.filling(func(ctx context.Context) error { return o.takeBase(ctx, m.Bases, request) }).checkOut(ctx)
		if err != nil {
			return nil, err
		}
		return env, o.installDependencies(ctx)
	}
	options := boxOptions(p.Spec, p.image)
	if p.Setup.Command != "" && !request.NoHistory {
		options.Holds = slug
	}
	if request.Spare || request.Name != "" {
		run.spare = m.pool.TakeSpare(attempt.ctx, request.Name, options)
	}
	o, err := m.reserve(record, run)
	if err != nil {
		if run.spare != nil {
			m.pool.Drop(m.open, run.spare)
		}
		return Outcome{}, attempt.explain(err)
	}
	attempt.rename(o.name)
	return o.follow(ctx, func(started bool) {
		// These wait until now, so that they cost the start no time.
		if run.spare != nil {
			m.pool.Keep(run.spare)
		}
		if started && request.Spare && request.Name == "" {
			m.startSpare(options, run.result)
		}
	})
}

// reserve records a new session, and gives it an owner. One without a name gets its spare's, or one that is free.
func (m *Manager) reserve(record model.Session, run *start) (*owner, error) {
	if run.spare != nil {
		record.Name = run.spare.Name
	}
	chosen := record.Name
	if chosen != "" {
		if err := m.clearFailedStart(run.attempt.ctx, chosen); err != nil {
			return nil, problem.Wrap(err, "cannot clear away an earlier start of "+chosen, "Try again, or choose another name.")
		}
	}
	for try := 0; ; try++ {
		record.Name = cmp.Or(chosen, randomName(try))
		o, _, err := m.own(record.Name, run, func(stored model.Session) (step, error) {
			if stored.Name != "" || (run.spare == nil && m.boxHas(record.Name)) {
				return step{phase: released}, nil
			}
			err := m.services.Store.AddSession(record)
			m.adoptLater(err) // The record may have been written all the same.
			return step{phase: preparing, record: record}, err
		})
		if o != nil || err != nil {
			return o, err
		}
		if chosen != "" {
			return nil, problem.New("there is already a session called "+chosen,
				"Choose another name, or go on with that one: `forge resume "+chosen+"`.")
		}
	}
}

// clearFailedStart frees a name that a start which failed still has.
func (m *Manager) clearFailedStart(ctx context.Context, name string) error {
	for {
		o, present, err := m.own(name, nil, func(stored model.Session) (step, error) {
			if stored.State == model.Starting {
				return recovered(stored), nil
			}
			return step{phase: released}, nil
		})
		switch {
		case o != nil:
			return cmp.Or(o.reach(ctx, released), o.err())
		case present == nil || present.phase() <= launching || present.record().State != model.Starting:
			return err
		}
		if err := present.reach(ctx, released); err != nil {
			return err
		}
	}
}

// boxHas reports whether a box that is no session's has a name. It needs the lock.
func (m *Manager) boxHas(name string) bool {
	return m.pool.InUse(name) || slices.Contains(m.unrecorded, name)
}

// startSpare keeps a box ready under a name that is free. It gets a copy of result, if that is of a commit of the user's.
func (m *Manager) startSpare(options sandbox.Options, result setupcache.Key) {
	fill := func(ctx context.Context, box *sandbox.Box) error { return m.Setups.stage(ctx, box, Caller{}, result) }
	if options.Holds != result.Slug || result.Slug == "" || result.Source != "" {
		options.Holds, fill = "", nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for try := 0; m.open.Err() == nil; try++ {
		name := randomName(try)
		stored, err := m.services.Store.Session(name)
		if err != nil {
			return
		}
		if stored.Name == "" && m.owners[name] == nil && !m.boxHas(name) {
			m.pool.StartSpare(m.open, name, options, fill)
			return
		}
	}
}

// filling returns what fills the session's box. takeBase comes before the session's repository is looked up.
func (o *owner) filling(takeBase func(context.Context) error) filling {
	return filling{
		services: o.services, box: o.box, plan: o.start.plan, caller: o.start.caller, openDoors: o.openNewDoors,
		locate: func(ctx context.Context) (*gitea.Repository, workplace, error) {
			if err := takeBase(ctx); err != nil {
				return nil, workplace{}, err
			}
			repo, err := o.repository(ctx)
			return repo, workplaceOf(o.record()), err
		},
	}
}

// prepare is the work of preparing.
func (o *owner) prepare() error {
	run := o.start
	defer context.AfterFunc(o.working, func() { run.attempt.cancel(context.Cause(o.working)) })()
	env, err := run.fill(run.attempt.ctx, o)
	if err == nil {
		err = give(run.attempt.ctx, o.box, run.caller, run.plan.Given, o.record().Dir)
	}
	if err == nil {
		o.remember(func(record *model.Session) { record.Env, record.Container = env, o.box.ID() })
		err = o.command()
	}
	return run.attempt.explain(err)
}

// forget is the work of forgetting.
func (o *owner) forget() error {
	if err := o.remove(); err != nil {
		return err
	}
	state := o.services.Store
	// The messages of a session that did not start are for the job that will start it again.
	if o.record().State != model.Starting {
		err := errors.Join(unseen(o.name).Delete(state), store.History(o.name).Delete(state), state.ForgetMessages(o.name))
		if err != nil {
			return err
		}
		defer o.services.Saved(o.open, o.name)
	}
	_ = o.services.Audit.Flush()
	return state.ForgetSession(o.name)
}
