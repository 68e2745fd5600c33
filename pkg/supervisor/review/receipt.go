package review

import (
	"context"
	"errors"

	"forge/pkg/gitea"
	"forge/pkg/model"
)

// receipt returns the account of the session that opened an item, as it stands now. A pruned session's is as it was stored.
func (s *Service) receipt(ctx context.Context, repo *gitea.Repository, number int64, stored *model.Receipt) (*model.Receipt, error) {
	name, err := repo.Opener(number)
	if name == "" {
		return stored, err
	}
	session, err := s.Store.Session(name)
	if err != nil {
		return nil, err
	}
	receipt, err := s.Audit.Receipt(session)
	receipt.Secrets = session.Secrets
	switch {
	case err != nil || receipt.PackageCount == 0:
	case stored != nil && stored.New != nil && stored.PackageCount == receipt.PackageCount:
		receipt.New = stored.New
	default:
		// Without it, the receipt names the first of all the packages.
		receipt.New, _ = s.newPackages(ctx, repo, session)
	}
	return &receipt, err
}

// PostReceipts stores the receipts of items, and shows them on the pages of those that are PRs.
// It also covers any item whose opening was cut short, so it is worth calling with no number.
func (s *Service) PostReceipts(ctx context.Context, repo *gitea.Repository, numbers ...int64) {
	interrupted, failures := repo.ClaimInterrupted(ctx)
	for _, opening := range interrupted {
		s.note(repo, opening.Number, model.ByAgent, string(opening.Draft.Kind), model.Allow, opening.Draft.Title)
		numbers = append(numbers, opening.Number)
	}
	for _, number := range numbers {
		receipt, err := s.receipt(ctx, repo, number, nil)
		if receipt != nil && err == nil {
			err = repo.ChangeReview(number, func(review *model.Review) { review.Receipt = receipt })
			item, itemErr := repo.AsOwner().Item(ctx, number)
			if !errors.Is(itemErr, gitea.ErrNoItem) {
				err = errors.Join(err, itemErr)
			}
			if item.Kind == model.PullRequest {
				err = errors.Join(err, repo.PostReceipt(ctx, number, receipt.Lines()))
			}
		}
		if err == nil {
			err = repo.FinishOpening(number)
		}
		failures = errors.Join(failures, err)
	}
	if failures != nil && ctx.Err() == nil {
		s.Log.Warn("cannot post a receipt", "repository", repo.Slug, "error", failures)
	}
}
