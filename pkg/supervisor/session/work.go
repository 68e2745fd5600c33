package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/store"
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
	// A `git fetch` gets the base as it is now, which may be past what the session was given.
	work.UserTips = slices.Sorted(maps.Values(record.UserTips))
	if tip := refs.ID(gitwire.BranchPrefix + record.Base); tip != gitwire.ZeroID {
		work.UserTips = append(work.UserTips, tip)
	}
	if work.Uncommitted, err = store.Uncommitted(name).Get(m.services.Store); err != nil {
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
		if sleep.For(o.working, reconnectDelay) && !errors.Is(err, sandbox.ErrNoTunnel) {
			caller.Notice("this is the last checkpoint, because a new one failed: " + bounded(err))
			return ctx.Err()
		}
	}
	return o.awaitSaved(ctx)
}

// deleteTimeout bounds the deletion of a session's refs, which other commands on the session wait for.
const deleteTimeout = 2 * time.Minute

// Refs returns a session's branches and checkpoints in the forge.
func (m *Manager) Refs(ctx context.Context, record model.Session) ([]gitwire.Ref, error) {
	return m.services.refs(ctx, record)
}

func (s *Services) refs(ctx context.Context, record model.Session) ([]gitwire.Ref, error) {
	repo, err := s.repositoryOf(ctx, record)
	if err != nil {
		return nil, err
	}
	offer, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return nil, err
	}
	branches, err := pushedBranches(repo, record.Name, offer)
	return slices.DeleteFunc(offer.Refs, func(ref gitwire.Ref) bool {
		branch, isBranch := strings.CutPrefix(ref.Name, gitwire.BranchPrefix)
		return !strings.HasPrefix(ref.Name, gateway.CheckpointPrefix(record.Name)) && (!isBranch || !slices.Contains(branches, branch))
	}), err
}

// Remove deletes an ended session with its branches, checkpoints and volume, unless it has run again since seen was read.
func (m *Manager) Remove(ctx context.Context, seen model.Session) error {
	o, err := m.ownEnded(ctx, seen.Name, nil, func(record model.Session) (step, error) {
		if !record.EndedAt.Equal(seen.EndedAt) {
			return step{}, errors.New("it has been resumed")
		}
		return step{phase: deleting, record: record}, nil
	})
	if err != nil {
		return err
	}
	return cmp.Or(o.reach(ctx, released), o.err())
}

// deleteRefs is the work of deleting.
func (o *owner) deleteRefs() error {
	ctx, cancel := context.WithTimeout(o.open, deleteTimeout)
	defer cancel()
	refs, err := o.services.refs(ctx, o.record())
	// A repository that is never restored must not keep its sessions for ever.
	if errors.Is(err, gitea.ErrLost) {
		return nil
	}
	if err != nil || len(refs) == 0 {
		return err
	}
	repo, err := o.repository(ctx)
	if err != nil {
		return err
	}
	return repo.AsOwner().Delete(ctx, refs)
}
