package review

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Details is Examine without the comments, which take several requests.
func (s *Service) Details(ctx context.Context, slug string, id int64) (api.ItemDetails, error) {
	item, err := s.Locate(ctx, slug, id)
	if err != nil {
		return api.ItemDetails{}, err
	}
	if item.LacksCommits() {
		return api.ItemDetails{}, item.errNoCommits()
	}
	found, err := s.newSurvey(ctx, slug)
	if err != nil {
		return api.ItemDetails{}, err
	}
	return found.detail(ctx, item.Item)
}

// Examine returns an item with all that its review or promotion needs.
func (s *Service) Examine(ctx context.Context, slug string, id int64) (api.ItemDetails, error) {
	details, err := s.Details(ctx, slug, id)
	if err != nil {
		return details, err
	}
	repo, err := s.Forge.Repository(ctx, details.Slug)
	if err != nil {
		return details, err
	}
	details.Attachments, details.Comments, err = repo.AsOwner().Discussion(ctx, details.Item.Item)
	// The receipt and the check have fields of their own.
	details.Comments = slices.DeleteFunc(details.Comments, func(remark guestapi.Remark) bool {
		return (remark.Body == "" && len(remark.Attachments) == 0) ||
			gitea.IsReport(remark.Comment, gitea.ReceiptHeading) || gitea.IsReport(remark.Comment, gitea.CheckHeading)
	})
	return details, err
}

// Survey is List that also gives send the details, without comments, of each item that waits for promotion.
// It leaves out one that cannot be examined, for Examine to say why.
func (s *Service) Survey(ctx context.Context, slug string, send func(api.ItemDetails) error) ([]api.Item, error) {
	items, err := s.List(ctx, slug)
	if err != nil {
		return nil, err
	}
	found, err := s.newSurvey(ctx, slug)
	if err != nil {
		return nil, err
	}
	// The forge runs git for each list of commits, so a few are asked for at once.
	var group errgroup.Group
	group.SetLimit(4)
	var sending sync.Mutex
	for _, item := range items {
		if !item.Waiting() || item.LacksCommits() {
			continue
		}
		group.Go(func() error {
			return problem.Guard(func() error {
				details, failure := found.detail(ctx, item)
				if failure != nil {
					return ctx.Err()
				}
				sending.Lock()
				defer sending.Unlock()
				return send(details)
			})
		})
	}
	return items, group.Wait()
}

// commitsOf returns a PR's own commits.
func commitsOf(ctx context.Context, repo *gitea.Repository, item model.Item) ([]string, error) {
	if item.Kind != model.PullRequest {
		return nil, nil
	}
	refs, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return nil, err
	}
	return repo.AsOwner().Commits(ctx, item.HeadID, baseOf(item, refs))
}

// baseOf returns the commit that a PR is compared with.
func baseOf(pull model.Item, refs gitwire.Advertisement) string {
	// The forge updates a merge base late, so that serves only once the base may hold the PR itself.
	base := refs.ID(gitwire.BranchPrefix + pull.Base)
	if pull.State != model.Open || base == gitwire.ZeroID {
		return cmp.Or(pull.MergeBase, base)
	}
	return base
}
