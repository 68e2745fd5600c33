package gitea

import (
	"context"
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

const checkName = "forge/check"

// Checks returns the latest status of each name that a commit has.
func (a Actor) Checks(ctx context.Context, commit string) ([]guestapi.Check, error) {
	return everyPage(a.fromStatus, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		// The SDK reads only the first page.
		path := fmt.Sprintf("/commits/%s/status?limit=%d&page=%d", commit, page.PageSize, page.Page)
		combined, err := getJSON[sdk.CombinedStatus](ctx, a, path, maxDetailPage)
		return combined.Statuses, nil, err
	})
}

func (a Actor) fromStatus(status *sdk.Status) guestapi.Check {
	return guestapi.Check{
		Name: status.Context, State: strings.ToUpper(string(status.State)), Description: status.Description, URL: a.forge.pathOf(status.TargetURL), Started: status.Created,
	}
}

// BeginCheck shows that a commit is being checked.
func (r *Repository) BeginCheck(ctx context.Context, commit string) error {
	return r.AsOwner().setStatus(ctx, commit, sdk.CreateStatusOption{State: sdk.StatusPending, Description: "running"})
}

// AbandonCheck shows that a check came to no result.
func (r *Repository) AbandonCheck(ctx context.Context, commit string) error {
	return r.AsOwner().setStatus(ctx, commit, sdk.CreateStatusOption{State: sdk.StatusError, Description: "did not finish"})
}

// PostCheck puts a check's log on a PR's page, and gives its commit a status that links there.
func (r *Repository) PostCheck(ctx context.Context, pull model.Item, check model.Check) error {
	body := fmt.Sprintf("%s%s** on %s: it %s.\n\n%s", CheckHeading, check.State, check.Commit, check.Detail, Verbatim("$ "+check.Command+"\n"+check.Log))
	fragment, err := r.AsOwner().AddComment(ctx, pull.Number, body)
	if err != nil {
		return err
	}
	state := map[model.CheckState]sdk.StatusState{model.CheckPassed: sdk.StatusSuccess, model.CheckFailed: sdk.StatusFailure, model.CheckBroken: sdk.StatusError}[check.State]
	return r.AsOwner().setStatus(ctx, check.Commit, sdk.CreateStatusOption{State: state, Description: check.Detail, TargetURL: r.forge.OwnPage(ItemPath(r.Slug, pull) + fragment)})
}

func (a Actor) setStatus(ctx context.Context, commit string, status sdk.CreateStatusOption) error {
	status.Context = checkName
	_, _, err := a.api(ctx).CreateStatus(Owner, a.slug, commit, status)
	return err
}
