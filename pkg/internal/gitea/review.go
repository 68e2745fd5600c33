package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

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

// remark is a comment, with when it was made.
type remark struct {
	guestapi.Comment
	at time.Time
}

func remarkBy(author *sdk.User, body string, at time.Time) remark {
	return remark{guestapi.Comment{Author: cmp.Or(author, &sdk.User{}).UserName, Body: body}, at}
}

// Comments returns all that has been said on an item, the words of its reviews included, oldest first.
func (a Actor) Comments(ctx context.Context, number int64) ([]guestapi.Comment, error) {
	// The forge does not page these.
	found, _, err := a.api(ctx).ListIssueComments(Owner, a.slug, number, sdk.ListIssueCommentOptions{})
	if err != nil {
		return nil, err
	}
	var remarks []remark
	for _, comment := range found {
		remarks = append(remarks, remarkBy(comment.Poster, comment.Body, comment.Created))
	}
	inReviews, err := a.reviewRemarks(ctx, number)
	remarks = append(remarks, inReviews...)
	slices.SortStableFunc(remarks, func(a, b remark) int { return a.at.Compare(b.at) })
	var comments []guestapi.Comment
	for _, r := range remarks {
		comments = append(comments, r.Comment)
	}
	return comments, err
}

// reviewRemarks returns the text of each submitted review, and its comments on lines.
func (a Actor) reviewRemarks(ctx context.Context, number int64) (remarks []remark, err error) {
	reviews, err := a.reviews(ctx, number)
	for _, review := range reviews {
		if review.State == sdk.ReviewStatePending {
			continue
		}
		if review.Body != "" {
			remarks = append(remarks, remarkBy(review.Reviewer, review.Body, review.Submitted))
		}
		if review.CodeCommentsCount == 0 {
			continue
		}
		onLines, _, err := a.api(ctx).ListPullReviewComments(Owner, a.slug, number, review.ID)
		if err != nil {
			return nil, err
		}
		for _, comment := range onLines {
			body := fmt.Sprintf("%s:%d: %s", comment.Path, cmp.Or(comment.LineNum, comment.OldLineNum), comment.Body)
			remarks = append(remarks, remarkBy(comment.Reviewer, body, review.Submitted))
		}
	}
	return remarks, err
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
