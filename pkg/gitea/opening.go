package gitea

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"forge/pkg/model"
)

// creationTimeout is how long the forge may go on with a request whose sender has died.
const creationTimeout = time.Minute

// OpenFor opens a PR or an issue, and records it as the session's. If that is cut short, ClaimInterrupted finishes it.
func (r *Repository) OpenFor(ctx context.Context, session string, draft model.Draft) (model.Item, error) {
	return r.openItem(ctx, r.AsAgent(), model.Opening{Session: session, Draft: draft})
}

// OpenCopy is OpenFor for the owner's copy of an issue on GitHub.
func (r *Repository) OpenCopy(ctx context.Context, origin model.Origin, draft model.Draft) (model.Item, error) {
	item, err := r.openItem(ctx, r.AsOwner(), model.Opening{Origin: &origin, Draft: draft})
	if err != nil {
		return item, err
	}
	return item, r.FinishOpening(item.Number)
}

func (r *Repository) openItem(ctx context.Context, author Actor, opening model.Opening) (model.Item, error) {
	opening.ID, opening.At, opening.Process = rand.Text(), time.Now(), r.forge.instance
	if err := r.SetOpening(opening); err != nil {
		return model.Item{}, err
	}
	item, err := author.Create(context.WithoutCancel(ctx), opening.Draft)
	if errors.Is(err, ErrDuplicate) {
		return item, errors.Join(err, r.ForgetOpening(opening))
	}
	if err == nil {
		err = r.claim(opening, item.Number)
	}
	if err != nil {
		// The forge may have made the item all the same.
		opening.Process = ""
		return item, errors.Join(err, r.SetOpening(opening))
	}
	return item, nil
}

func (r *Repository) claim(opening model.Opening, number int64) error {
	opening.Number = number
	if err := r.SetOpening(opening); err != nil {
		return err
	}
	if opening.Origin != nil {
		return r.ChangeReview(number, func(review *model.Review) { review.Origin = opening.Origin })
	}
	return r.AddItem(number, opening.Session)
}

// ClaimInterrupted gives their session or origin to the items whose opening was cut short, and returns those openings.
// The caller posts their receipts. With none, which is usual, it does not ask the forge.
func (r *Repository) ClaimInterrupted(ctx context.Context) ([]model.Opening, error) {
	if openings, err := r.interrupted(); len(openings) == 0 {
		return nil, err
	}
	// Two openings with one text must not take the same item.
	if err := r.receipts.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.receipts.Release(1)
	openings, err := r.interrupted()
	if len(openings) == 0 {
		return nil, err
	}
	asked := time.Now()
	items, err := r.AsOwner().Items(ctx)
	if err != nil {
		return nil, err
	}
	var claimed []model.Opening
	for _, opening := range openings {
		if opening.Number == 0 {
			if opening.Number, err = r.findUnclaimed(items, opening); err != nil {
				return claimed, err
			}
		}
		switch {
		case opening.Number != 0:
			opening.Process = r.forge.instance
			err = r.claim(opening, opening.Number)
			claimed = append(claimed, opening)
		case asked.Sub(opening.At) > creationTimeout:
			err = r.ForgetOpening(opening)
		}
		if err != nil {
			return claimed, err
		}
	}
	return claimed, nil
}

func (r *Repository) interrupted() ([]model.Opening, error) {
	openings, err := r.Openings()
	return slices.DeleteFunc(openings, func(opening model.Opening) bool { return opening.Process == r.forge.instance }), err
}

// findUnclaimed returns the number of the newest item that fits an opening and has no session or origin, or 0.
func (r *Repository) findUnclaimed(items []model.Item, opening model.Opening) (int64, error) {
	reviews, err := r.Reviews()
	if err != nil {
		return 0, err
	}
	for _, item := range items {
		if !madeFrom(item, opening) || reviews[item.Number].Origin != nil {
			continue
		}
		if opener, err := r.Opener(item.Number); opener == "" {
			return item.Number, err
		}
	}
	return 0, nil
}

// madeFrom knows a PR by its branch, which only one session can have. An issue has only its text.
func madeFrom(item model.Item, opening model.Opening) bool {
	draft, isCopy := opening.Draft, opening.Origin != nil
	if item.Kind != draft.Kind || item.Facts.Author == Reviewer || (item.Facts.Author == Owner) != isCopy {
		return false
	}
	if item.Kind == model.PullRequest {
		return item.Head == draft.Head
	}
	same := func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
	return same(item.Title, draft.Title) && same(item.Body, draft.Body)
}

// FinishOpening forgets an item's opening, once the item has its receipt.
func (r *Repository) FinishOpening(number int64) error {
	openings, err := r.Openings()
	for _, opening := range openings {
		if opening.Number == number {
			err = errors.Join(err, r.ForgetOpening(opening))
		}
	}
	return err
}
