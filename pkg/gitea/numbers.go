package gitea

import (
	"context"

	sdk "code.gitea.io/sdk/gitea"
)

// LastNumber returns the highest number that a PR or an issue has, or 0.
func (a Actor) LastNumber(ctx context.Context) (int64, error) {
	// The list is by time, to the second, so the first need not be the highest.
	newest := sdk.ListIssueOption{ListOptions: sdk.ListOptions{PageSize: 10}, State: sdk.StateAll}
	issues, _, err := a.api(ctx).ListRepoIssues(Owner, a.slug, newest)
	var last int64
	for _, issue := range issues {
		last = max(last, issue.Index)
	}
	return last, err
}
