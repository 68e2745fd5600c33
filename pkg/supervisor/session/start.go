package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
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
	fill  func(context.Context, *owner) ([]string, error)
	spare claim
	// earlier is the box of the run before a resume.
	earlier *sandbox.Box
	// viewing lasts as long as the caller stays. viewed gets the end of their view of the agent.
	viewing context.Context
	viewed  chan view

	// These are set while preparing. resuming are the arguments with which the agent goes on with its conversation.
	resuming []string
	result   setupcache.Key
	process  guestapi.Process
	given    []store.Message
	// imported has the tips that a new session's import has read, and refs is what the checkout gets.
	imported map[string]string
	refs     guestapi.UserRefs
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
	// A name that is taken must not cost the spare.
	if taken, _ := m.services.Store.Session(request.Name); taken.Name == "" || taken.State == model.Starting {
		run.spare = m.spares.take(attempt.ctx, caller, p, forgeSlugOf(slug, request), p.taker())
	}
	o, err := m.reserve(record, run)
	if err == nil {
		attempt.rename(o.name)
	}
	return m.follow(ctx, run, o, err)
}

// forgeSlugOf names the forge's repository that a new session works in.
func forgeSlugOf(slug string, request api.StartRequest) string {
	switch {
	case request.From != nil:
		return request.From.ForgeSlug
	case request.NoHistory:
		// Whoever knows a commit's id can reach it by pushing a child, so hiding refs would not keep history out.
		return slug + "-at-" + request.Commit[:10]
	}
	return slug
}

func (p plan) taker() sandbox.Taker {
	if p.Turn.ID != "" {
		return sandbox.Job
	}
	return sandbox.UsersSession
}

// reserve records a new session, and gives it an owner. One without a name gets its spare's, or one that is free.
func (m *Manager) reserve(record model.Session, run *start) (*owner, error) {
	spare, chosen := run.spare.box, record.Name
	if chosen != "" {
		if err := m.clearFailedStart(run.attempt.ctx, chosen); err != nil {
			return nil, problem.Wrap(err, "cannot clear away an earlier start of "+chosen, "Try again, or choose another name.")
		}
	}
	for try := 0; ; try++ {
		record.Name = cmp.Or(chosen, randomName(try))
		if chosen == "" && spare != nil && try == 0 {
			record.Name = spare.Name
		}
		o, _, err := m.own(record.Name, run, func(stored model.Session) (step, error) {
			if stored.Name != "" || slices.Contains(m.unrecorded, record.Name) {
				return step{phase: released}, nil
			}
			var err error
			if record.Box, err = m.boxFor(record.Name, spare); err != nil {
				return step{}, err
			}
			err = m.services.Store.AddSession(record)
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

// boxFor names a new session's box: the spare if it has one, and else as the session if it can. It needs the lock.
func (m *Manager) boxFor(session string, spare *sandbox.Box) (string, error) {
	if spare != nil {
		return spare.Name, nil
	}
	if taken, err := m.hasBox(session); err != nil || !taken {
		return session, err
	}
	return uniqueName(session), nil
}

// clearFailedStart frees a name that a start which failed still has.
func (m *Manager) clearFailedStart(ctx context.Context, name string) error {
	m.awaitCancelled(ctx, name)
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

// hasBox reports whether a box may have a name. It needs the lock.
func (m *Manager) hasBox(name string) (bool, error) {
	if m.pool.Has(name) || slices.Contains(m.unrecorded, name) {
		return true, nil
	}
	holder, err := m.services.Store.SessionInBox(name)
	return holder.Name != "", err
}

// withFreeName calls use with a name that no session and no box has, unless the state cannot be read.
func (m *Manager) withFreeName(use func(name string)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for try := 0; m.open.Err() == nil; try++ {
		name := randomName(try)
		stored, err := m.services.Store.Session(name)
		taken := stored.Name != "" || m.owners[name] != nil
		if err == nil && !taken {
			taken, err = m.hasBox(name)
		}
		if err != nil {
			return
		}
		if !taken {
			use(name)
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
			return o.locate(ctx)
		},
	}
}

// prepare is the work of preparing.
func (o *owner) prepare() error {
	run := o.start
	defer context.AfterFunc(o.working, func() { run.attempt.cancel(context.Cause(o.working)) })()
	env, err := run.fill(run.attempt.ctx, o)
	if err == nil {
		err = o.noteUncommitted()
	}
	if err == nil {
		o.takeIncoming(run.attempt.ctx, run.caller)
		err = give(run.attempt.ctx, o.box, run.caller, run.plan.Given, o.record().Dir)
	}
	if err == nil {
		err = o.startServices(run.attempt.ctx)
	}
	if err == nil {
		o.remember(func(record *model.Session) { record.Env, record.Container = env, o.box.ID() })
		err = o.command()
	}
	return run.attempt.explain(err)
}

// noteUncommitted lets a review tell the user's uncommitted work from the agent's.
func (o *owner) noteUncommitted() error {
	if len(o.start.plan.Uncommitted) == 0 {
		return nil
	}
	earlier, err := store.Uncommitted(o.name).Get(o.services.Store)
	if err != nil {
		return err
	}
	all := model.Uncommitted{}
	maps.Copy(all, earlier)
	maps.Copy(all, o.start.plan.Uncommitted)
	return store.Uncommitted(o.name).Set(o.services.Store, all)
}

// forget is the work of forgetting.
func (o *owner) forget() error {
	if err := o.remove(); err != nil {
		return err
	}
	state := o.services.Store
	// The messages of a session that did not start are for the job that will start it again.
	if o.record().State != model.Starting {
		err := errors.Join(unseen(o.name).Delete(state), store.History(o.name).Delete(state), store.Incoming(o.name).Delete(state),
			state.ForgetMessages(o.name))
		if err != nil {
			return err
		}
		defer o.services.Saved(o.open, o.name)
	}
	if err := store.Uncommitted(o.name).Delete(state); err != nil {
		return err
	}
	_ = o.services.Audit.Flush()
	return state.ForgetSession(o.name)
}
