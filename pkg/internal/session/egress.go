package session

import (
	"context"

	"forge/pkg/internal/gateway"
	"forge/pkg/internal/keyring"
	"forge/pkg/internal/store"
)

// describeEgress notes what a run may reach.
func describeEgress(record *store.Session, p plan) {
	record.Egress, record.Wanted = p.Egress, nil
	if p.Anthropic != nil {
		record.Grants = withOnce(record.Grants, p.Anthropic.URL)
	}
}

// admit opens the door for a new run.
func (s *live) admit(_ context.Context, _ Caller, p plan) error {
	if err := s.Keys.Write(s.name, p.Keyring); err != nil {
		return err
	}
	s.openDoor()
	return nil
}

// egressEnv leads the sandbox's tools to the door.
func egressEnv() []string { return nil }

func (s *live) gitHubDoor(keys keyring.Keyring) gateway.GitHub {
	if keys.GitHub.Token == "" {
		return gateway.GitHub{}
	}
	transport, err := keys.Network.Transport()
	if err != nil {
		s.Log.Error("cannot reach GitHub", "session", s.name, "error", err)
		return gateway.GitHub{}
	}
	return gateway.GitHub{API: keys.GitHub.API, Repo: keys.GitHub.Repo, Token: keys.GitHub.Token, Transport: transport}
}
