package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/identity"
)

// findSession returns the session that a name, its beginning, or no name at all means here.
// Its Path is where its folder is now.
func (a *app) findSession(ctx context.Context, name string) (*env, api.Session, error) {
	s, err := a.load(ctx, needs{engine: true})
	if err != nil {
		return nil, api.Session{}, err
	}
	session, err := control.Call(ctx, s.link, api.Find, name)
	session.Path = identity.ReadMoves(s.link.Paths).Follow(session.Slug, session.Path)
	return s, session, err
}

// parseNumber reads an item's number, with or without its #. No argument gives 0.
func parseNumber(args []string) (int64, error) {
	if len(args) == 0 {
		return 0, nil
	}
	number, err := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
	if err != nil || number < 1 {
		return 0, usageError(fmt.Sprintf("%q is not the number of a PR or an issue", args[0]), "See `forge list`.")
	}
	return number, nil
}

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
