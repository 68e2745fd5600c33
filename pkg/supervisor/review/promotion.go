package review

import (
	"context"
	"fmt"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// Journal stores the next state of an item's promotion.
func (s *Service) Journal(ctx context.Context, slug string, entry api.JournalRequest) error {
	item, err := s.Locate(ctx, slug, entry.ID)
	if err != nil {
		return err
	}
	return item.Repo.ChangeReview(item.Number, func(review *model.Review) { review.Promotion = &entry.Promotion })
}

// Conclude links a published item to GitHub and closes it. One that has changed since stays open. It can be repeated.
func (s *Service) Conclude(ctx context.Context, slug string, id int64) (api.Item, error) {
	found, err := s.Locate(ctx, slug, id)
	if err != nil {
		return api.Item{}, err
	}
	item, repo, promotion := found.Item, found.Repo, found.Review.Promotion
	if promotion == nil || !promotion.Published {
		return item, fmt.Errorf("#%d has not been promoted", id)
	}
	comments, err := repo.AsOwner().Comments(ctx, item.Number)
	link := guestapi.Comment{Author: gitea.Owner, Body: backLink(*promotion)}
	if err == nil && !slices.Contains(comments, link) {
		err = repo.AsOwner().Comment(ctx, item.Number, link.Body)
	}
	if err == nil && item.State == model.Open && item.Content() == promotion.Content {
		item.State, err = model.Closed, repo.AsOwner().Close(ctx, item.Number)
	}
	if err == nil && !promotion.Concluded {
		err = closeCopy(ctx, repo, item.Review)
	}
	if err != nil {
		return item, err
	}
	s.Decided()
	if item.Review.Verdict == nil {
		s.keepDecided(ctx, repo, item.Number, promotion.Content)
	}
	if !promotion.Concluded {
		s.note(repo, item.Number, model.ByUser, model.EventPromotion, model.Allow, link.Body)
		promotion.ConcludedAt = time.Now()
	}
	promotion.Concluded = true
	return item, repo.ChangeReview(item.Number, func(review *model.Review) { review.Promotion = promotion })
}

func backLink(promotion model.Promotion) string {
	text := "Promoted to " + promotion.URL
	if promotion.Content.Head != "" {
		text += " at commit " + promotion.Content.Head
	}
	if twin := promotion.Twins[promotion.Content.Head]; twin != "" {
		text += ", which is " + twin + " there"
	}
	return text + ". " + promotion.Basis.Sentence()
}
