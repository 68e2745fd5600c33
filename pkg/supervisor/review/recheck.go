package review

import (
	"context"
	"errors"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// Recheck voids the approvals that a session's push or edit has outdated, before the session can change things back.
func (s *Service) Recheck(ctx context.Context, repo *gitea.Repository, session string) {
	numbers, err := repo.Items(session)
	if err == nil && len(numbers) > 0 {
		err = s.recheck(ctx, repo, numbers)
	}
	if err != nil {
		s.Log.Error("cannot recheck approvals", "session", session, "error", err)
	}
}

func (s *Service) recheck(ctx context.Context, repo *gitea.Repository, numbers []int64) error {
	reviews, err := repo.Reviews()
	for _, number := range numbers {
		if !standingApproval(reviews[number].Verdict) {
			continue
		}
		item, itemErr := repo.AsOwner().Item(ctx, number)
		if itemErr == nil {
			_, itemErr = s.describe(repositoryCopy{Repository: repo}, item)
		}
		err = errors.Join(err, itemErr)
	}
	return err
}

// voidIfOutdated voids an approval that item has moved away from, in verdict and in the record. A newer verdict there stays.
func (s *Service) voidIfOutdated(repo *gitea.Repository, item model.Item, verdict *model.Verdict) error {
	// A PR whose commits are missing has not changed, and cannot be promoted until they are back.
	if item.LacksCommits() || !outdated(verdict, item.Content()) {
		return nil
	}
	verdict.VoidedAt = time.Now()
	s.note(repo, item.Number, model.ByForge, model.EventReview, model.Deny, "the approval is void, because of a change to the "+differences(verdict.On, item.Content()))
	return repo.ChangeReview(item.Number, func(review *model.Review) {
		if review.Verdict.At.Equal(verdict.At) {
			review.Verdict = verdict
		}
	})
}

// Edit changes a PR's text for a job, under the rules of an agent's edit. change gets the PR as it is, and may return nil for no edit.
func (s *Service) Edit(ctx context.Context, pull Located, change func(model.Item) *guestapi.Edit) error {
	if err := pull.Repo.Showing.Acquire(ctx); err != nil {
		return err
	}
	defer pull.Repo.Showing.Unlock()
	item, err := pull.Repo.AsOwner().Item(ctx, pull.Number)
	if err != nil {
		return err
	}
	edit := change(item)
	if edit == nil {
		return nil
	}
	if err := pull.Repo.AsOwner().Edit(ctx, item, *edit); err != nil {
		return err
	}
	return s.recheck(ctx, pull.Repo, []int64{pull.Number})
}
