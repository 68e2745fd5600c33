package cli

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
)

// The state keeps the folder that a session began in. These calls give the one that its repository has now.

// findSession returns the session that a name, its beginning, or no name at all means here.
func findSession(ctx context.Context, e *env, name string) (api.Session, error) {
	session, err := control.Call(ctx, e.link, api.Find, name)
	session.Path = identity.ReadMoves(e.link.Paths).Follow(session.Slug, session.Path)
	return session, err
}

func listSessions(ctx context.Context, e *env, all bool) ([]api.SessionState, error) {
	if !e.hasState() {
		return nil, nil
	}
	sessions, err := control.Call(ctx, e.link, api.Status, api.StatusRequest{Recent: !all})
	moves := identity.ReadMoves(e.link.Paths)
	for i, session := range sessions {
		sessions[i].Path = moves.Follow(session.Slug, session.Path)
	}
	return sessions, err
}

func callPrune(ctx context.Context, e *env, request api.PruneRequest) ([]api.Leftover, error) {
	folders := map[string]string{}
	if len(identity.ReadMoves(e.link.Paths)) > 0 {
		// This comes first, because a session that has been pruned is not listed.
		sessions, err := listSessions(ctx, e, true)
		if err != nil {
			return nil, err
		}
		for _, session := range sessions {
			folders[session.Name] = session.Path
		}
	}
	leftovers, err := control.Call(ctx, e.link, api.Prune, request)
	for i, leftover := range leftovers {
		if folder := folders[leftover.Name]; folder != "" && leftover.Repo != "" {
			leftovers[i].Repo = folder
		}
	}
	return leftovers, err
}
