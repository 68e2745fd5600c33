package session

import (
	"fmt"

	"forge/pkg/model"
	"forge/pkg/sandbox/kube"
	"forge/pkg/text/problem"
)

// ErrMissing explains a session whose repository is not in this forge.
func (m *Manager) ErrMissing(record model.Session) error {
	cause := fmt.Sprintf("the forge's copy of the repository is not the one that session %s began with", record.Name)
	switch {
	case m.UsedOwnForge():
		return problem.New(cause, "If it began in another forge, set FORGE_FORGEJO_URL as it was then.")
	case record.Engine != m.Engine.Endpoint.Host && !kube.IsAddress(record.Engine):
		return problem.New(cause, "It ran on the engine at "+record.Engine+". Set DOCKER_HOST to that.")
	}
	return problem.New(
		fmt.Sprintf("the forge's volume was removed from the engine before forge had a backup of session %s", record.Name),
		"What it saved is lost, unless you have a copy of that volume.")
}

// Amend changes a session's record, whether or not the session is running.
func (m *Manager) Amend(name string, change func(*model.Session)) error {
	s, taken := m.hold(model.Session{Name: name})
	if !taken {
		return s.amend(change)
	}
	defer s.release()
	record, err := m.Store.Session(name)
	if err != nil || record.Name == "" {
		return err
	}
	change(&record)
	return m.Store.UpdateSession(record)
}

func (s *live) amend(change func(*model.Session)) error {
	if s.snapshot().State == "" {
		// Its holder has not read the record yet, and would store the old one again.
		return problem.New("session "+s.name+" is busy", "Try again in a moment.")
	}
	return s.update(change)
}
