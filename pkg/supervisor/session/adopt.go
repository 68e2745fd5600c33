package session

import (
	"context"
	"strings"
	"time"

	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
)

// Settle takes over what nobody holds on the engine: all that an earlier supervisor left, and later
// whatever could not be dealt with while the engine was away or the disk full. At other times it costs nothing.
func (m *Manager) Settle(ctx context.Context) error {
	if m.settled.Swap(true) {
		return nil
	}
	err := m.adoptAll(ctx)
	if err != nil {
		m.settled.Store(false)
	}
	return err
}

// settleLater follows a clean-up that failed. One that the engine refused would only be refused again.
func (m *Manager) settleLater(err error) {
	if err != nil && !docker.Refused(err) {
		m.settled.Store(false)
	}
}

func (m *Manager) adoptAll(ctx context.Context) error {
	here, err := m.sandboxes.Names(ctx)
	if err != nil {
		return err
	}
	records, err := m.Store.SessionsWithWorkspace()
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, record := range records {
		// One engine can have several addresses, so a volume that is here counts for more than the address.
		if record.Engine == m.Address() {
			names[record.Name] = true
		}
	}
	for container := range here {
		if name, isSession := strings.CutPrefix(container, containerName("")); isSession {
			names[name] = true
		}
	}
	for name := range names {
		if err := m.adopt(name); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) adopt(name string) error {
	s, taken := m.hold(model.Session{Name: name})
	if !taken {
		return nil
	}
	// Only a record that is read under the hold is sure to be current.
	record, err := m.Store.Session(name)
	if err != nil || record.Name == "" {
		s.release()
		return err
	}
	s.remember(func(held *model.Session) { *held = record })
	switch {
	case record.State == model.Starting:
		s.inBackground(s.forget)
	case record.State == model.Running:
		go s.watch()
	case record.Workspace == model.WorkspaceRemoved:
		// A removal was cut short, or a resume was before its agent ran.
		s.announceEnd()
		s.inBackground(func() {
			s.leftover = m.sandboxes.Discard(m.open, containerName(name))
			s.release()
		})
	case overdue(record):
		// Another try could keep a resume waiting for long, so it is left for the user to ask for.
		s.inBackground(func() {
			s.leftover = m.sandboxes.Remove(m.open, containerName(name))
			s.release()
		})
	default:
		s.stop() // Whoever asks for the work from now on waits for this save.
		go func() {
			defer s.release()
			s.finish(record.State, record.ExitCode)
		}()
	}
	return nil
}

// inBackground waits a moment for a clean-up, and no longer, because every command waits for adoption.
func (s *live) inBackground(cleanUp func()) {
	go cleanUp()
	select {
	case <-s.released:
	case <-time.After(2 * time.Second):
	}
}
