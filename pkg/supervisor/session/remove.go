package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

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
