package cli

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
)

// followMoves gives each session the folder that its repository has now. The state keeps the one it began in.
func followMoves(s *env, sessions []api.SessionState) {
	moves := identity.ReadMoves(s.link.Paths)
	for i, session := range sessions {
		sessions[i].Path = moves.Follow(session.Slug, session.Path)
	}
}

// callPrune calls Prune, and names each session's folder as it is now.
func callPrune(ctx context.Context, s *env, pruning api.PruneRequest) ([]api.Leftover, error) {
	folders := map[string]string{}
	if identity.ReadMoves(s.link.Paths).Any() {
		// This comes first, because a session that has been pruned is not listed.
		sessions, err := control.Call(ctx, s.link, api.Status, api.StatusRequest{})
		if err != nil {
			return nil, err
		}
		followMoves(s, sessions)
		for _, session := range sessions {
			folders[session.Name] = session.Path
		}
	}
	leftovers, err := control.Call(ctx, s.link, api.Prune, pruning)
	for i, leftover := range leftovers {
		if folder := folders[leftover.Name]; folder != "" && leftover.Repo != "" {
			leftovers[i].Repo = folder
		}
	}
	return leftovers, err
}
