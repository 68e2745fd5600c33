package gitea

import (
	"context"
	"encoding/json"
	"fmt"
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
	isVerdict := func(review *sdk.PullReview) bool {
		return review.Reviewer != nil && review.Reviewer.UserName == Reviewer &&
			(review.State == sdk.ReviewStateApproved || review.State == sdk.ReviewStateRequestChanges)
	}
	reviews, err := everyPage(isVerdict, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return a.api(ctx).ListPullReviews(Owner, a.slug, number, sdk.ListPullReviewsOptions{ListOptions: page})
	})
	count := 0
	for _, counts := range reviews {
		if counts {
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
		// The SDK cannot turn off the diff and the signature check of each commit.
		query := url.Values{"sha": {head}, "not": {base}, "stat": {"false"}, "verification": {"false"}, "files": {"false"}}
		reply, err := a.send(ctx, http.MethodGet, fmt.Sprintf("/api/v1/repos/%s/%s/commits?%s&limit=%d&page=%d", Owner, a.slug, query.Encode(), pageSize, page), "", nil)
		if err != nil {
			return nil, err
		}
		var commits []struct{ SHA string }
		err = json.NewDecoder(reply).Decode(&commits)
		_ = reply.Close()
		for _, commit := range commits {
			ids = append(ids, commit.SHA)
		}
		if err != nil || len(commits) < pageSize {
			return ids, err
		}
	}
	return ids, nil
}
