package review

import (
	"cmp"
	"context"
	"maps"

	"forge/pkg/api"
	"forge/pkg/model"
)

// Linked returns the PRs that have a counterpart on GitHub, by their IDs.
func (s *Service) Linked(ctx context.Context, slug string) (map[int64]model.OutsidePull, error) {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return nil, err
	}
	linked := map[int64]model.OutsidePull{}
	for _, repo := range copies {
		reviews, err := repo.Reviews()
		if err != nil {
			return nil, err
		}
		for number, review := range reviews {
			if on, isLinked := review.OnGitHub(); isLinked {
				linked[repo.offset+number] = on
			}
		}
	}
	return linked, nil
}

// AddTwins adds to the twins in a PR's journal. A PR that has not been promoted gets a journal with nothing else.
func (s *Service) AddTwins(ctx context.Context, slug string, request api.TwinsRequest) error {
	pull, err := s.Locate(ctx, slug, request.ID)
	if err != nil {
		return err
	}
	return pull.Repo.ChangeReview(pull.Number, func(review *model.Review) {
		review.Promotion = cmp.Or(review.Promotion, &model.Promotion{})
		twins := map[string]string{}
		maps.Copy(twins, review.Promotion.Twins)
		maps.Copy(twins, request.Twins)
		review.Promotion.Twins = twins
	})
}
