package review

import (
	"context"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// Journal stores the next state of an item's promotion.
func (d *Service) Journal(ctx context.Context, slug string, entry api.JournalRequest) error {
	s, item, err := d.find(ctx, slug, entry.ID)
	if err != nil {
		return err
	}
	return s.ChangeReview(item.Number, func(review *model.Review) { review.Promotion = &entry.Promotion })
}

// Conclude links a published item to GitHub and closes it. One that has changed since stays open. It can be repeated.
func (d *Service) Conclude(ctx context.Context, slug string, id int64) (api.Item, error) {
	s, item, err := d.find(ctx, slug, id)
	if err != nil {
		return item, err
	}
	promotion := item.Review.Promotion
	if promotion == nil || !promotion.Published {
		return item, fmt.Errorf("#%d has not been promoted", id)
	}
	comments, err := s.AsOwner().Comments(ctx, item.Number)
	link := guestapi.Comment{Author: gitea.Owner, Body: backLink(*promotion)}
	if err == nil && !slices.Contains(comments, link) {
		err = s.AsOwner().Comment(ctx, item.Number, link.Body)
	}
	if err == nil && item.State == model.Open && item.Content() == promotion.Content {
		item.State, err = model.Closed, s.AsOwner().Close(ctx, item.Number)
	}
	if err == nil && !promotion.Concluded {
		err = closeCopy(ctx, s.Repository, item.Review)
	}
	if err != nil {
		return item, err
	}
	d.Decided()
	if !promotion.Concluded {
		d.note(s.Repository, item.Number, model.ByUser, model.EventPromotion, model.Allow, link.Body)
	}
	promotion.Concluded = true
	return item, s.ChangeReview(item.Number, func(review *model.Review) { review.Promotion = promotion })
}

func backLink(promotion model.Promotion) string {
	text := "Promoted to " + promotion.URL
	if promotion.Content.Head != "" {
		text += " at commit " + promotion.Content.Head
	}
	return text + ". " + promotion.Basis.Sentence()
}
