package cli

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/workstation/handover"
)

// nameUnsynced tells of the user's commits on a checkout of the session's work, which its agent has not been given.
func nameUnsynced(ctx context.Context, e *env, session api.Session) {
	if e.repo == nil || e.repo.Slug != session.Slug {
		return
	}
	lines, err := handover.Branches{Repo: e.repo, State: e.link.Paths.State}.Unsynced(ctx, session.Name)
	if err != nil {
		lines = []string{err.Error()}
	}
	noticeEach(e.console, lines)
}
