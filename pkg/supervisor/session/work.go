package session

import (
	"context"
	"errors"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/sandbox"
)

// Work returns the commits that hold a session's work. With save, it first makes the checkpoint current.
func (m *Manager) Work(ctx context.Context, caller Caller, name string, save bool) (work api.SessionWork, err error) {
	if save {
		if err := m.saveNow(ctx, caller, name); err != nil {
			return work, err
		}
	}
	record, err := m.current(name)
	if err != nil {
		return work, err
	}
	work.Session = api.SessionOf(record)
	repo, err := m.services.repositoryOf(ctx, record)
	if err != nil {
		return work, err
	}
	refs, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return work, err
	}
	pushed, err := pushedBranches(repo, name, refs)
	if err != nil {
		return work, err
	}
	for _, branch := range pushed {
		work.Pushed = append(work.Pushed, api.Branch{Name: branch, ID: refs.ID(gitwire.BranchPrefix + branch)})
	}
	if work.Checkpoints, err = m.Checkpoints(name, refs.Refs); err != nil {
		return work, err
	}
	work.StandIns, err = repo.StandIns()
	return work, err
}

func (m *Manager) saveNow(ctx context.Context, caller Caller, name string) error {
	caller.Progress("saving the work")
	record, err := m.current(name)
	switch o := m.lookup(name); {
	case err != nil || record.Overdue:
		return err
	case o != nil:
		return o.awaitCheckpoint(ctx, caller)
	case m.keptElsewhere(record):
		caller.Notice("this is the last checkpoint, because the workspace is on " + record.Engine)
		return nil
	}
	return m.saveAgain(ctx, name)
}

// awaitCheckpoint saves a running session. One that is being resumed has only a part of its work, and one that
// is ending is being saved already, so it waits for those.
func (o *owner) awaitCheckpoint(ctx context.Context, caller Caller) error {
	if err := o.reach(ctx, running); err != nil {
		return err
	}
	for o.working.Err() == nil && ctx.Err() == nil {
		_, err := o.saver.checkpoint(ctx, askedSaveTimeout, saveOptions{urgent: true})
		if err == nil {
			return nil
		}
		// The agent's exit may be what cut the checkpoint short.
		if pause(o.working, reconnectDelay) && !errors.Is(err, sandbox.ErrNoTunnel) {
			caller.Notice("this is the last checkpoint, because a new one failed: " + bounded(err))
			return ctx.Err()
		}
	}
	return o.awaitSaved(ctx)
}
