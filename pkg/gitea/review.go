package gitea

import (
	"context"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/model"
)

// Submit shows a decision on the item's page. The forge takes reviews on open PRs only, so elsewhere it is a comment.
func (a Actor) Submit(ctx context.Context, item model.Item, decision model.Decision, message string) error {
	state, heading := sdk.ReviewStateApproved, "Approved."
	if decision == model.RequestChanges {
		state, heading = sdk.ReviewStateRequestChanges, "Changes requested."
	}
	switch {
	case decision == model.Comment:
		return a.Comment(ctx, item.Number, message)
	case item.Kind != model.PullRequest || item.State != model.Open:
		return a.Comment(ctx, item.Number, heading+"\n\n"+message)
	case message == "":
		message = heading
	}
	review := sdk.CreatePullReviewOptions{State: state, Body: message, CommitID: item.HeadID}
	return a.forge.postReview(ctx, a, item.Number, review)
}

// Verdicts counts the reviewer's approvals and requests for changes on a PR.
func (a Actor) Verdicts(ctx context.Context, number int64) (int, error) {
	reviews, err := a.reviews(ctx, number)
	count := 0
	for _, review := range reviews {
		if a.forge.role(review.Reviewer) == Reviewer &&
			(review.State == sdk.ReviewStateApproved || review.State == sdk.ReviewStateRequestChanges) {
			count++
		}
	}
	return count, err
}

// reviews returns a PR's reviews. An issue has none.
func (a Actor) reviews(ctx context.Context, number int64) ([]sdk.PullReview, error) {
	return everyPage(func(review *sdk.PullReview) sdk.PullReview { return *review }, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		found, res, err := a.api(ctx).ListPullReviews(Owner, a.slug, number, sdk.ListPullReviewsOptions{ListOptions: page})
		if hasStatus(res, http.StatusNotFound) {
			return nil, res, nil
		}
		return found, res, err
	})
}
