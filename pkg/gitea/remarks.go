package gitea

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// Comments returns the authors and words of all that has been said on an item, its reviews included, oldest first.
func (a Actor) Comments(ctx context.Context, number int64) ([]guestapi.Comment, error) {
	remarks, err := a.Remarks(ctx, number)
	var comments []guestapi.Comment
	for _, remark := range remarks {
		if remark.Body != "" {
			comments = append(comments, remark.Comment)
		}
	}
	return comments, err
}

// posted is a remark, with what the forge has said about it.
type posted struct {
	guestapi.Remark
	// written differs from At for a reply, which the forge files under the review that began its thread.
	written time.Time
	// saved is when a comment on a line was added to its review. The forge does not tell that of a review's summary.
	saved time.Time
	// review is nil in the conversation. thread is the first comment on the remark's line, if it has one.
	review *sdk.PullReview
	thread *sdk.PullReviewComment
	// waited says that something else, such as a push, happened between the thread's start and its review's submission.
	waited bool
}

func plainRemarks(all []posted) (remarks []guestapi.Remark) {
	for _, p := range all {
		remarks = append(remarks, p.Remark)
	}
	return remarks
}

// Remarks returns an item's comments, submitted reviews and their comments on lines, oldest first.
// Each URL is a fragment of the item's page. Discussion adds what takes further requests.
func (a Actor) Remarks(ctx context.Context, number int64) ([]guestapi.Remark, error) {
	all, err := a.posted(ctx, number)
	return plainRemarks(all), err
}

// RemarksWithFiles is Remarks with the attachments of each.
func (a Actor) RemarksWithFiles(ctx context.Context, number int64) ([]guestapi.Remark, error) {
	_, all, err := a.withAttachments(ctx, number)
	return plainRemarks(all), err
}

// Discussion returns the attachments of an item's description, and its Remarks with their attachments and quoted lines.
func (a Actor) Discussion(ctx context.Context, item model.Item) ([]model.Attachment, []guestapi.Remark, error) {
	attached, all, err := a.withAttachments(ctx, item.Number)
	if err == nil {
		err = a.quoteLines(ctx, item, all)
	}
	return attached, plainRemarks(all), err
}

func (a Actor) posted(ctx context.Context, number int64) ([]posted, error) {
	// The forge does not page these.
	found, _, err := a.api(ctx).ListIssueComments(Owner, a.slug, number, sdk.ListIssueCommentOptions{})
	if err != nil {
		return nil, err
	}
	var all []posted
	for _, comment := range found {
		remark := a.remarkBy(comment.Poster, comment.Body, comment.HTMLURL, comment.Created)
		remark.Edited, remark.Attachments = comment.Updated.After(comment.Created), fromAttachments(comment.Attachments, comment.Created)
		all = append(all, posted{Remark: remark, written: remark.At})
	}
	inReviews, err := a.reviewRemarks(ctx, number)
	all = append(all, inReviews...)
	slices.SortStableFunc(all, func(a, b posted) int { return a.written.Compare(b.written) })
	return all, err
}

func (a Actor) reviewRemarks(ctx context.Context, number int64) (all []posted, err error) {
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
		all = append(all, posted{Remark: remark, written: remark.At, review: &review})
		if review.CodeCommentsCount == 0 {
			continue
		}
		onLines, _, err := a.api(ctx).ListPullReviewComments(Owner, a.slug, number, review.ID)
		if err != nil {
			return nil, err
		}
		all = append(all, a.lineRemarks(&review, onLines)...)
	}
	return all, err
}

func (a Actor) lineRemarks(review *sdk.PullReview, comments []*sdk.PullReviewComment) (all []posted) {
	slices.SortFunc(comments, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	for _, comment := range comments {
		p := posted{Remark: a.remarkBy(comment.Reviewer, comment.Body, comment.HTMLURL, review.Submitted), saved: comment.Created, review: review}
		p.Path, p.Line, p.Resolved = comment.Path, cmp.Or(comment.LineNum, comment.OldLineNum), comment.Resolver != nil
		if comment.LineNum != 0 {
			p.Side = guestapi.NewSide
		} else if comment.OldLineNum != 0 {
			p.Side = guestapi.OldSide
		}
		p.thread = comments[slices.IndexFunc(comments, func(first *sdk.PullReviewComment) bool {
			return first.Path == comment.Path && first.LineNum == comment.LineNum && first.OldLineNum == comment.OldLineNum
		})]
		// The forge numbers comments, submissions and pushes in one sequence.
		next := p.thread.ID
		for _, later := range comments {
			if later.ID == next {
				next++
			}
		}
		p.waited = next != commentID(review.HTMLURL)
		if p.written = p.At; p.thread != comment {
			p.written = comment.Created
		}
		all = append(all, p)
	}
	return all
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

// commentID returns the id of the comment that a link leads to, or 0.
func commentID(link string) int64 {
	id, _ := strconv.ParseInt(strings.TrimPrefix(fragment(link), "#issuecomment-"), 10, 64)
	return id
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
