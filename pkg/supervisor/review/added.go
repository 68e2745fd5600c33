package review

import (
	"context"
	"fmt"
	"io"
	"slices"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// AddCommits moves an open PR's branch to commits that were made outside, and records which they are.
func (s *Service) AddCommits(ctx context.Context, pull Located, request api.HandOverRequest, pack io.Reader) error {
	if err := gitwire.CheckIDs(request.Old, request.New); err != nil {
		return err
	}
	moved := problem.New(fmt.Sprintf("#%d has just changed, so nothing was added", pull.ID), "Run the command again.")
	if pull.HeadID != request.Old {
		return moved
	}
	if err := pull.Repo.AsAgent().Move(ctx, pull.Item.Item, request.New, pack); err != nil {
		return problem.Wrap(err, fmt.Sprintf("the forge did not take the commits for #%d", pull.ID), "Run the command again.")
	}
	s.note(pull.Repo, pull.Number, model.ByUser, model.EventPush, model.Allow, "added commits, up to "+request.New)
	return pull.Repo.ChangeReview(pull.Number, func(review *model.Review) {
		review.Added = slices.DeleteFunc(review.Added, func(old model.Added) bool {
			return slices.Contains(request.Removed, old.ID) || slices.ContainsFunc(request.Added, func(now model.Added) bool {
				return now.ID == old.ID || (now.Patch != "" && now.Patch == old.Patch)
			})
		})
		review.Added = append(review.Added, request.Added...)
	})
}
