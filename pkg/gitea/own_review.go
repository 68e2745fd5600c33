package gitea

import (
	"cmp"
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

func (o *own) pageSetting(slug string, number int64) model.Setting[pageRecord] {
	known := o.ledger.read()
	return model.Setting[pageRecord](fmt.Sprintf("page of %s/%d/%d", known.Owner.Name, known.Repositories[slug].ID, number))
}

// changePage is for the holder of slot.reviewing.
func (o *own) changePage(slug string, number int64, change func(*pageRecord)) error {
	setting := o.pageSetting(slug, number)
	record, err := setting.Get(o.forge.store)
	if err != nil {
		return err
	}
	change(&record)
	return setting.Set(o.forge.store, record)
}

func (o *own) beforeEdit(ctx context.Context, a Actor, item model.Item) error {
	return withLock(ctx, o.forge.slot(a.slug).reviewing, func() error {
		return o.changePage(a.slug, item.Number, func(record *pageRecord) {
			record.First = cmp.Or(record.First, new(item.Content()))
		})
	})
}

// postReview counts the review as taken, so that it does not come back as one that was given in the page.
func (o *own) postReview(ctx context.Context, a Actor, number int64, review sdk.CreatePullReviewOptions) error {
	return withLock(ctx, o.forge.slot(a.slug).reviewing, func() error {
		posted, _, err := a.api(ctx).CreatePullReview(Owner, a.slug, number, review)
		if err != nil {
			return err
		}
		return o.markTaken(a.slug, number, posted.ID)
	})
}

func (o *own) markTaken(slug string, number, review int64) error {
	return o.changePage(slug, number, func(record *pageRecord) { record.Taken = append(record.Taken, review) })
}

// TakeVerdicts hands over, once each and oldest first, the verdicts given in pages that forge does not serve.
func (r *Repository) TakeVerdicts(ctx context.Context, take func(PageVerdict) error) error {
	return withLock(ctx, r.forge.slot(r.Slug).reviewing, func() error { return r.forge.takeVerdicts(ctx, r, take) })
}

// takeVerdicts counts only those of the user's account. The agent has neither that account nor a route to reviews.
func (o *own) takeVerdicts(ctx context.Context, r *Repository, take func(PageVerdict) error) error {
	a := r.AsOwner()
	pulls, err := a.pulls(ctx, sdk.StateAll)
	if err != nil {
		return err
	}
	var verdicts []PageVerdict
	for _, pull := range pulls {
		// A closed PR takes no more reviews, so it is read again only when it has changed.
		if updated, read := r.verdictsTaken[pull.Number]; read && pull.State != model.Open && updated.Equal(pull.Facts.Updated) {
			continue
		}
		found, err := o.pageVerdicts(ctx, a, pull)
		if err != nil {
			return err
		}
		verdicts = append(verdicts, found...)
		if len(found) == 0 && pull.State != model.Open {
			r.verdictsTaken[pull.Number] = pull.Facts.Updated
		}
	}
	slices.SortStableFunc(verdicts, func(a, b PageVerdict) int { return a.at.Compare(b.at) })
	for _, verdict := range verdicts {
		if err := take(verdict); err != nil {
			return err
		}
		if err := o.markTaken(a.slug, verdict.Item.Number, verdict.id); err != nil {
			return err
		}
	}
	return nil
}

func (o *own) pageVerdicts(ctx context.Context, a Actor, pull model.Item) (verdicts []PageVerdict, err error) {
	reviews, err := a.reviews(ctx, pull.Number)
	if err != nil {
		return nil, err
	}
	record, err := o.pageSetting(a.slug, pull.Number).Get(o.forge.store)
	if first := record.First; first != nil {
		pull.Base, pull.Title, pull.Body = first.Base, first.Title, first.Body
	}
	for _, review := range reviews {
		decision := a.decisionOf(review)
		if decision == "" || review.Dismissed || slices.Contains(record.Taken, review.ID) {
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
