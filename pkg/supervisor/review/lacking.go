package review

import (
	"context"
	"fmt"

	"forge/pkg/text/problem"
)

// RequireCommits explains a PR whose commits were not restored with the forge's volume. It returns nil for any other item.
func (s *Service) RequireCommits(ctx context.Context, slug string, id int64) error {
	_, item, err := s.find(ctx, slug, id)
	if err != nil || !item.LacksCommits() {
		return err
	}
	cause := fmt.Sprintf("the commits of #%d were not restored with the forge's volume", item.ID)
	if promotion := item.Review.Promotion; promotion != nil && promotion.Published {
		return problem.New(cause, "It was promoted to "+promotion.URL+".")
	}
	return problem.New(cause, "`forge list` says if they can be. A pruned session's are gone.")
}
