package review

import (
	"context"
	"time"

	"forge/pkg/gitea"
	"forge/pkg/model"
)

// Gather records the verdicts that the user has given in the pages of a forge that they run, which Watch does not see.
func (s *Service) Gather(ctx context.Context, slug string) error {
	if !s.Unwatched {
		return nil
	}
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return err
	}
	for _, repo := range copies {
		if err := repo.TakeVerdicts(ctx, func(verdict gitea.PageVerdict) error {
			if err := s.bind(ctx, repo.Repository, verdict.Item, verdict.Decision); err != nil || !verdict.Edited || verdict.Decision != model.Approve {
				return err
			}
			// Comparing texts is not enough: an agent can show one, and put the first back once it is approved.
			s.note(repo.Repository, verdict.Item.Number, model.ByForge, model.EventReview, model.Deny, "the approval is void, because the page does not tell which text was read")
			return repo.ChangeReview(verdict.Item.Number, func(review *model.Review) { review.Verdict.VoidedAt = time.Now() })
		}); err != nil {
			return err
		}
	}
	return nil
}
