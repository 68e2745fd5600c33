package gitea

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/store"
)

// maxCommitPages bounds the listing of a PR's commits at 5,000.
const maxCommitPages = 100

// Content is what an approval of the item binds.
func (i Item) Content() store.Content {
	return store.Content{Head: i.HeadID, Base: i.Base, Title: i.Title, Body: i.Body}
}

// Submit shows a decision on the item's page. The forge takes reviews on open PRs only, so elsewhere it is a comment.
func (a Actor) Submit(ctx context.Context, item Item, decision store.Decision, message string) error {
	state, heading := sdk.ReviewStateApproved, "Approved."
	if decision == store.RequestChanges {
		state, heading = sdk.ReviewStateRequestChanges, "Changes requested."
	}
	switch {
	case decision == store.Comment:
		return a.Comment(ctx, item.Number, message)
	case item.Kind != guestapi.PullRequest || item.State != Open:
		return a.Comment(ctx, item.Number, heading+"\n\n"+message)
	case message == "":
		message = heading
	}
	_, _, err := a.api(ctx).CreatePullReview(Owner, a.slug, item.Number, sdk.CreatePullReviewOptions{State: state, Body: message, CommitID: item.HeadID})
	return err
}

// Verdicts counts the reviewer's approvals and requests for changes on a PR.
func (a Actor) Verdicts(ctx context.Context, number int64) (int, error) {
	reviews, err := a.reviews(ctx, number)
	count := 0
	for _, review := range reviews {
		if review.Reviewer != nil && review.Reviewer.UserName == Reviewer &&
			(review.State == sdk.ReviewStateApproved || review.State == sdk.ReviewStateRequestChanges) {
			count++
		}
	}
	return count, err
}

// Close closes an item.
func (a Actor) Close(ctx context.Context, number int64) error {
	_, _, err := a.api(ctx).EditIssue(Owner, a.slug, number, sdk.EditIssueOption{State: new(sdk.StateClosed)})
	return err
}

// Commits returns the ids that head reaches and base does not, newest first.
func (a Actor) Commits(ctx context.Context, head, base string) ([]string, error) {
	var ids []string
	for page := 1; page <= maxCommitPages; page++ {
		commits, err := getJSON[[]struct{ SHA string }](ctx, a, commitsPath(head, base, page), math.MaxInt64)
		for _, commit := range commits {
			ids = append(ids, commit.SHA)
		}
		if err != nil || len(commits) < pageSize {
			return ids, err
		}
	}
	return ids, nil
}

// commitsPath asks for a page of commits. The SDK cannot turn off the diff and the signature check of each.
func commitsPath(head, base string, page int) string {
	query := url.Values{"sha": {head}, "not": {base}, "stat": {"false"}, "verification": {"false"}, "files": {"false"}}
	return fmt.Sprintf("/commits?%s&limit=%d&page=%d", query.Encode(), pageSize, page)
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
