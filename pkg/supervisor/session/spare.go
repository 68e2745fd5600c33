package session

import (
	"context"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

const (
	// sparePatience bounds the wait for a spare whose link died unnoticed, as one over ssh can while a laptop sleeps.
	sparePatience = 2 * time.Second
	// dropPatience keeps an engine that hangs from holding up an exit, or a change of engine. The spare's record stays for a later try.
	dropPatience = 10 * time.Second
)

// spare is a sandbox that was started ahead of the session that will get it. It is empty, and has no door.
// A volume cannot be renamed, so it comes with the session's name. Until it is taken it is a starting session,
// which is never listed, and which a new supervisor removes.
type spare struct {
	*live
	// made is closed once the sandbox has started, or has failed to.
	made chan struct{}
}

// keepSpare starts a sandbox like a session's, unless there is one. A pod must pass its canary just before its agent, so a cluster gets none.
func (m *Manager) keepSpare(like model.Session) {
	m.sparing.Lock()
	defer m.sparing.Unlock()
	if m.spare != nil || m.Cluster != nil || m.open.Err() != nil {
		return
	}
	s, err := m.reserve(model.Session{
		State: model.Starting, Workspace: model.WorkspaceUnsaved, Engine: m.Address(), Image: like.Image, Layers: like.Layers, Spec: model.Spec{Limits: like.Limits},
	})
	if err != nil {
		m.Log.Warn("cannot keep a sandbox ready", "error", err)
		return
	}
	s.unused.Store(true)
	next := &spare{live: s, made: make(chan struct{})}
	m.spare = next
	go func() {
		defer close(next.made)
		if err := s.runContainer(s.working); err != nil && s.working.Err() == nil {
			m.Log.Warn("cannot keep a sandbox ready", "error", err)
		}
	}()
}

// claimSpare takes the spare out of the others' reach, if there is one that wanted accepts.
func (m *Manager) claimSpare(wanted func(*spare) bool) *spare {
	m.sparing.Lock()
	defer m.sparing.Unlock()
	found := m.spare
	if found == nil || !wanted(found) {
		return nil
	}
	m.spare = nil
	return found
}

func anySpare(*spare) bool { return true }

// DropSpare removes the spare sandbox, if there is one.
func (m *Manager) DropSpare() {
	if found := m.claimSpare(anySpare); found != nil {
		found.drop()
	}
}

func (s *spare) drop() {
	s.stop()
	<-s.made
	s.forget()
}

// serves reports whether the sandbox is the one that record would have got, and still runs.
func (s *spare) serves(ctx context.Context, record model.Session) bool {
	if own := s.snapshot(); own.Image != record.Image || own.Limits != record.Limits {
		return false
	}
	select {
	case <-s.made:
	case <-ctx.Done():
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, sparePatience)
	defer cancel()
	_, err := call(ctx, s.live, guestapi.Furnish, nil, wire.Exchange{})
	return err == nil
}

// reserveReady is reserve, with the spare's sandbox if that will do.
func (m *Manager) reserveReady(ctx context.Context, record model.Session, useSpare bool) (*live, error) {
	found := m.claimSpare(func(s *spare) bool { return (useSpare && record.Name == "") || record.Name == s.name })
	switch {
	case found == nil:
	case found.serves(ctx, record):
		record.Name, record.Container = found.name, found.snapshot().Container
		found.remember(func(held *model.Session) { *held = record })
		found.unused.Store(false)
		if err := m.Store.RenewSession(record); err != nil {
			found.forget()
			return nil, err
		}
		return found.live, nil
	case record.Name == found.name:
		found.drop()
	default:
		go found.drop()
	}
	return m.reserve(record)
}
