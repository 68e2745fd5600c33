package session

import (
	"context"
	"errors"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
)

// Resume runs an agent again on an ended session's work, as Start does. One that fails leaves the session as it was.
func (m *Manager) Resume(ctx context.Context, caller Caller, images model.ImageOptions, request api.ResumeRequest) (Outcome, error) {
	known, err := m.services.Store.Session(request.Session)
	if err != nil {
		return Outcome{}, err
	}
	attempt := m.starts.begin(ctx, known.Slug, request.Session)
	defer attempt.end()
	p, err := m.Planner.plan(attempt.ctx, caller, images, request.Launch)
	if err == nil {
		// The repository may have been made public, or given Actions, since the session began.
		err = m.services.Forge.Vet(attempt.ctx, known.ForgeSlug)
	}
	if errors.Is(err, gitea.ErrNoRepository) {
		err = m.services.Missing(known)
	}
	if err == nil && known.State != model.Running {
		err = m.Bases.Refresh(attempt.ctx, caller, workplaceOf(known).from)
	}
	if err = attempt.explain(err); err != nil {
		return Outcome{}, err
	}
	run := &start{attempt: attempt, caller: caller, plan: p, fill: refill, viewing: ctx, viewed: make(chan view, 1)}
	if m.needsWorkspace(attempt.ctx, known.Name) {
		run.spare = m.spares.take(attempt.ctx, caller, p, known.ForgeSlug, p.taker())
	}
	o, err := m.ownEnded(attempt.ctx, request.Session, run, func(before model.Session) (step, error) {
		record, err := rewound(before, request.At)
		if before.Workspace == model.WorkspaceRemoved {
			record.BeforeCrash, run.earlier = nil, m.pool.Box(before.Box)
			if spare := run.spare.box; spare != nil {
				record.Box = spare.Name
			}
		} else {
			// What a crash left in a kept workspace has yet to be compared with the last checkpoint, so BeforeCrash stays.
			run.plan.Extras = before.Extras
		}
		run.plan.describe(&record, m.services.Provider)
		return step{phase: preparing, record: record, resumed: &before}, err
	})
	return m.follow(ctx, run, o, err)
}

// needsWorkspace reports whether a session has ended and has no workspace. It waits for an owner that is still clearing that away.
func (m *Manager) needsWorkspace(ctx context.Context, name string) bool {
	if o := m.lookup(name); o != nil && (o.phase() <= running || o.reach(ctx, released) != nil) {
		return false
	}
	record, err := m.services.Store.Session(name)
	return err == nil && record.Workspace == model.WorkspaceRemoved
}

// rewound returns record as if the checkpoint at were its newest. The one that was is listed as dropped, until the guest finds nothing of it missing.
func rewound(record model.Session, at string) (model.Session, error) {
	if at == "" {
		return record, nil
	}
	if record.Workspace != model.WorkspaceRemoved {
		return record, problem.New("session "+record.Name+" has a workspace that is not wholly saved, and --at would replace it",
			"Resume it without --at, or get that checkpoint with `forge checkout "+record.Name+" --at "+model.CheckpointID(at)+"`.")
	}
	if at == record.Checkpoint.Commit {
		return record, nil
	}
	record.Dropped = slices.DeleteFunc(slices.Clone(record.Dropped), func(dropped model.Dropped) bool { return dropped.Commit == at })
	if record.Checkpoint.Unpushed() {
		record.Dropped = append(record.Dropped, model.Dropped{Commit: record.Checkpoint.Commit, What: "the later work that `resume --at` left", Reset: true})
		record.Dropped = record.Dropped[max(0, len(record.Dropped)-model.MaxDropped):]
	}
	// With no digest, the next save makes a checkpoint and compares it.
	record.Checkpoint = model.Saved{Commit: at}
	return record, nil
}

// refill makes the box of a session that is resumed ready for the agent.
func refill(ctx context.Context, o *owner) (env []string, err error) {
	before, run := *o.now.Load().resumed, o.start
	kept := before.Workspace != model.WorkspaceRemoved
	if kept {
		env, err = o.reopen(ctx, before)
	} else {
		env, err = o.restore(ctx)
	}
	state := run.plan.Program.State
	if err == nil && len(state) > 0 && slices.Contains(before.StatePaths, state[0]) && (kept || before.Conversation != "") {
		run.resuming, err = agent.Resuming(run.plan.Program, run.plan.place(workplaceOf(before)))
	}
	return env, err
}

// reopen goes on in a workspace that was kept.
func (o *owner) reopen(ctx context.Context, before model.Session) ([]string, error) {
	if err := o.box.Remove(ctx); err != nil {
		return nil, err
	}
	if err := o.box.CheckVolume(ctx); errors.Is(err, sandbox.ErrVolumeGone) {
		return nil, problem.New("the workspace of "+o.name+" is not on this engine",
			"It was on "+before.Engine+". If it is gone for good, `forge stop "+o.name+"` falls back on the last checkpoint.")
	} else if err != nil {
		return nil, err
	}
	_, at, err := o.locate(ctx)
	if err != nil {
		return nil, err
	}
	env, err := o.filling(nil).reopen(ctx, at)
	if err != nil {
		return nil, err
	}
	return env, o.catchUp(ctx, at.refs)
}

// restore makes a new workspace from what is in the forge.
func (o *owner) restore(ctx context.Context) ([]string, error) {
	// A volume that no record vouches for is what an interrupted resume left.
	if err := o.start.earlier.Discard(ctx); err != nil {
		return nil, err
	}
	if err := o.recordBox(); err != nil {
		return nil, err
	}
	env, err := o.filling(func(context.Context) error { return nil }).checkOut(ctx)
	if err != nil {
		return nil, err
	}
	o.start.caller.Progress("restoring the work")
	record := o.record()
	request := guestapi.RestoreRequest{Saved: record.Checkpoint, Pushed: record.Pushed, State: record.Conversation, Home: guestapi.Home}
	if record.HasWork() {
		request.Dir = record.Dir
	}
	if _, err := sandbox.Call(ctx, o.box, guestapi.Restore, request, wire.Exchange{}); err != nil {
		return nil, err
	}
	if refs := o.start.refs; record.HasWork() {
		// The checkpoint has put the local branches back where they were.
		refs.Tags = nil
		if err := o.catchUp(ctx, refs); err != nil {
			return nil, err
		}
	}
	return env, o.installDependencies(ctx)
}

// recordBox stores that a resume has another box, and nothing else of it. After a crash, the box leads the next supervisor to the keys.
func (o *owner) recordBox() error {
	return o.do(func() error {
		now := *o.now.Load()
		if now.resumed.Box == now.record.Box {
			return nil
		}
		now.resumed = new(*now.resumed)
		now.resumed.Box = now.record.Box
		o.publish(now)
		return o.store(*now.resumed)
	})
}
