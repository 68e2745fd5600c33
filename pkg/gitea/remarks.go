package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// Comments returns all that has been said on an item, the words of its reviews included, oldest first.
func (a Actor) Comments(ctx context.Context, number int64) ([]guestapi.Comment, error) {
	remarks, err := a.Remarks(ctx, number)
	var comments []guestapi.Comment
	for _, remark := range remarks {
		if remark.Path != "" {
			remark.Body = fmt.Sprintf("%s:%d: %s", remark.Path, remark.Line, remark.Body)
		}
		if remark.Body != "" {
			comments = append(comments, remark.Comment)
		}
	}
	return comments, err
}

// Remarks returns an item's comments, submitted reviews and their comments on lines, oldest first.
// Each URL is a fragment of the item's page.
func (a Actor) Remarks(ctx context.Context, number int64) ([]guestapi.Remark, error) {
	// The forge does not page these.
	found, _, err := a.api(ctx).ListIssueComments(Owner, a.slug, number, sdk.ListIssueCommentOptions{})
	if err != nil {
		return nil, err
	}
	var remarks []guestapi.Remark
	for _, comment := range found {
		remark := a.remarkBy(comment.Poster, comment.Body, comment.HTMLURL, comment.Created)
		remark.Edited = comment.Updated.After(comment.Created)
		remarks = append(remarks, remark)
	}
	inReviews, err := a.reviewRemarks(ctx, number)
	remarks = append(remarks, inReviews...)
	slices.SortStableFunc(remarks, func(a, b guestapi.Remark) int { return a.At.Compare(b.At) })
	return remarks, err
}

func (a Actor) reviewRemarks(ctx context.Context, number int64) (remarks []guestapi.Remark, err error) {
	reviews, err := a.reviews(ctx, number)
	for _, review := range reviews {
		remark := a.remarkBy(review.Reviewer, review.Body, review.HTMLURL, review.Submitted)
		remark.Review, remark.Commit = reviewStates[review.State], review.CommitID
		if remark.Review == "" {
			continue
		}
		if review.Dismissed {
			remark.Review = guestapi.Dismissed
		}
		remarks = append(remarks, remark)
		if review.CodeCommentsCount == 0 {
			continue
		}
		onLines, _, err := a.api(ctx).ListPullReviewComments(Owner, a.slug, number, review.ID)
		if err != nil {
			return nil, err
		}
		for _, comment := range onLines {
			remark := a.remarkBy(comment.Reviewer, comment.Body, comment.HTMLURL, review.Submitted)
			remark.Path, remark.Line, remark.Resolved = comment.Path, cmp.Or(comment.LineNum, comment.OldLineNum), comment.Resolver != nil
			remarks = append(remarks, remark)
		}
	}
	return remarks, err
}

// reviewStates lacks those of a review that is still being written, or has only been asked for.
var reviewStates = map[sdk.ReviewStateType]string{
	sdk.ReviewStateApproved:       guestapi.Approved,
	sdk.ReviewStateRequestChanges: guestapi.ChangesRequested,
	sdk.ReviewStateComment:        guestapi.Commented,
}

// decisionOf is empty unless the review is a verdict of the reviewer's.
func (a Actor) decisionOf(review sdk.PullReview) model.Decision {
	if a.forge.role(review.Reviewer) != Reviewer {
		return ""
	}
	return map[sdk.ReviewStateType]model.Decision{
		sdk.ReviewStateApproved: model.Approve, sdk.ReviewStateRequestChanges: model.RequestChanges,
	}[review.State]
}

func (a Actor) remarkBy(author *sdk.User, body, link string, at time.Time) guestapi.Remark {
	remark := guestapi.Remark{Comment: guestapi.Comment{Author: a.forge.role(author), Body: body}, Association: "NONE", At: at, URL: fragment(link)}
	if remark.Author == Reviewer {
		remark.Association = "OWNER"
	}
	return remark
}

// fragment is the only part of the forge's own links that holds outside its container.
func fragment(link string) string {
	if i := strings.IndexByte(link, '#'); i >= 0 {
		return link[i:]
	}
	return ""
}

// Comment adds a comment to an item.
func (a Actor) Comment(ctx context.Context, number int64, body string) error {
	_, err := a.AddComment(ctx, number, body)
	return err
}

// AddComment is Comment, and returns the fragment that leads to the comment in the item's page.
func (a Actor) AddComment(ctx context.Context, number int64, body string) (string, error) {
	comment, _, err := a.api(ctx).CreateIssueComment(Owner, a.slug, number, sdk.CreateIssueCommentOption{Body: body})
	return fragment(orZero(comment).HTMLURL), err
}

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
		if a.decisionOf(review) != "" {
			count++
		}
	}
	return count, err
}

// reviews returns a PR's reviews. An issue has none.
func (a Actor) reviews(ctx context.Context, number int64) ([]sdk.PullReview, error) {
	return everyPage(orZero[sdk.PullReview], func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		found, res, err := a.api(ctx).ListPullReviews(Owner, a.slug, number, sdk.ListPullReviewsOptions{ListOptions: page})
		if hasStatus(res, http.StatusNotFound) {
			return nil, res, nil
		}
		return found, res, err
	})
}
