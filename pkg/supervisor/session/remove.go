package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// Refs returns a session's branches and checkpoints in the forge.
func (m *Manager) Refs(ctx context.Context, record model.Session) ([]gitwire.Ref, error) {
	repo, err := m.repositoryOf(ctx, record)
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
	s, err := m.holdEnded(ctx, seen.Name)
	if err != nil {
		return err
	}
	defer s.release()
	record := s.snapshot()
	if !record.EndedAt.Equal(seen.EndedAt) {
		return errors.New("it has been resumed")
	}
	// A repository that is never restored must not keep its sessions for ever.
	refs, err := m.Refs(ctx, record)
	if err != nil && !errors.Is(err, gitea.ErrLost) {
		return err
	}
	if len(refs) > 0 {
		repo, err := s.repository(ctx)
		if err == nil {
			err = repo.AsOwner().Delete(ctx, refs)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(s.removeWorkspace(ctx), unseen(s.name).Delete(m.Store), store.History(s.name).Delete(m.Store), m.Store.ForgetMessages(s.name)); err != nil {
		return err
	}
	_ = m.Audit.Flush()
	defer m.Saved(ctx, s.name)
	return m.Store.ForgetSession(s.name)
}
