package gitea

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// PageVerdict is one that the user gave in the page of a forge that they run.
type PageVerdict struct {
	// Item is the PR at the commit that was judged, with the text that it was opened with.
	Item     model.Item
	Decision model.Decision
	// Edited is set if it has ever had another text or base. Nothing shows which one was read.
	Edited bool

	id int64
	at time.Time
}

// pageRecord is what forge remembers of one PR there.
type pageRecord struct {
	// First is the text and the base from before an agent first edited them.
	First *model.Content `json:"first"`
	// Taken are the reviews that have been counted, and those that forge itself posted.
	Taken []int64 `json:"taken"`
}

func (a Actor) pageSetting(number int64) model.Setting[pageRecord] {
	known := a.forge.own.ledger.read()
	return model.Setting[pageRecord](fmt.Sprintf("page of %s/%d/%d", known.Owner.Name, known.Repositories[a.slug].ID, number))
}

// changePage is for the holder of own.reviewing.
func (a Actor) changePage(number int64, change func(*pageRecord)) error {
	record, err := a.pageSetting(number).Get(a.forge.store)
	if err != nil {
		return err
	}
	change(&record)
	return a.pageSetting(number).Set(a.forge.store, record)
}

func (a Actor) beforeEdit(item model.Item) error {
	if a.forge.own == nil {
		return nil
	}
	a.forge.own.reviewing.Lock()
	defer a.forge.own.reviewing.Unlock()
	return a.changePage(item.Number, func(record *pageRecord) {
		if record.First == nil {
			record.First = new(item.Content())
		}
	})
}

// postOwnReview counts the review as taken, so that it does not come back as one that was given in the page.
func (a Actor) postOwnReview(ctx context.Context, number int64, review sdk.CreatePullReviewOptions) error {
	a.forge.own.reviewing.Lock()
	defer a.forge.own.reviewing.Unlock()
	posted, _, err := a.api(ctx).CreatePullReview(Owner, a.slug, number, review)
	if err != nil {
		return err
	}
	return a.markTaken(number, posted.ID)
}

func (a Actor) markTaken(number, review int64) error {
	return a.changePage(number, func(record *pageRecord) { record.Taken = append(record.Taken, review) })
}

// TakeVerdicts hands over, once each and oldest first, the verdicts that the user has given in the pages of a forge that they run.
// Only their account's count, and the agent has neither that account nor a route to reviews.
func (r *Repository) TakeVerdicts(ctx context.Context, take func(PageVerdict) error) error {
	r.forge.own.reviewing.Lock()
	defer r.forge.own.reviewing.Unlock()
	a := r.AsOwner()
	pulls, err := a.everyPull(ctx)
	if err != nil {
		return err
	}
	var verdicts []PageVerdict
	for _, pull := range pulls {
		// A closed PR takes no more reviews, so it is read again only when it has changed.
		if updated, read := r.settled[pull.Number]; read && pull.State != model.Open && updated.Equal(pull.Facts.Updated) {
			continue
		}
		found, err := a.pageVerdicts(ctx, pull)
		if err != nil {
			return err
		}
		if verdicts = append(verdicts, found...); len(found) == 0 && pull.State != model.Open {
			r.settled[pull.Number] = pull.Facts.Updated
		}
	}
	slices.SortStableFunc(verdicts, func(a, b PageVerdict) int { return a.at.Compare(b.at) })
	for _, verdict := range verdicts {
		if err := take(verdict); err != nil {
			return err
		}
		if err := a.markTaken(verdict.Item.Number, verdict.id); err != nil {
			return err
		}
	}
	return nil
}

func (a Actor) pageVerdicts(ctx context.Context, pull model.Item) (verdicts []PageVerdict, err error) {
	reviews, err := a.reviews(ctx, pull.Number)
	if err != nil {
		return nil, err
	}
	record, err := a.pageSetting(pull.Number).Get(a.forge.store)
	if first := record.First; first != nil {
		pull.Base, pull.Title, pull.Body = first.Base, first.Title, first.Body
	}
	for _, review := range reviews {
		decision := map[sdk.ReviewStateType]model.Decision{sdk.ReviewStateApproved: model.Approve, sdk.ReviewStateRequestChanges: model.RequestChanges}[review.State]
		if decision == "" || review.Dismissed || a.forge.role(review.Reviewer) != Reviewer || slices.Contains(record.Taken, review.ID) {
			continue
		}
		verdict := PageVerdict{Item: pull, Decision: decision, Edited: record.First != nil, id: review.ID, at: review.Submitted}
		// An approval that names no commit approves none. A request for changes still holds the PR back.
		if gitwire.IsID(review.CommitID) {
			verdict.Item.HeadID = review.CommitID
		} else if decision == model.Approve {
			continue
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, err
}
