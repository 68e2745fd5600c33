package review

import (
	"cmp"
	"context"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// Examine returns an item with all that its review or promotion needs.
func (s *Service) Examine(ctx context.Context, slug string, id int64) (api.ItemDetails, error) {
	item, err := s.Locate(ctx, slug, id)
	if err != nil {
		return api.ItemDetails{}, err
	}
	if item.LacksCommits() {
		return api.ItemDetails{}, item.errNoCommits()
	}
	repo := item.Repo
	details := api.ItemDetails{Item: item.Item, Promotions: map[int64]model.Promotion{}, Origins: map[int64]model.Origin{}}
	reviews, err := repo.Reviews()
	if err != nil {
		return details, err
	}
	for number, review := range reviews {
		if review.Origin != nil {
			details.Origins[number] = *review.Origin
		}
		if review.Promotion != nil && review.Promotion.Number != 0 {
			details.Promotions[number] = model.Promotion{Repo: review.Promotion.Repo, Number: review.Promotion.Number}
		}
	}
	if details.Comments, err = repo.AsOwner().Comments(ctx, item.Number); err != nil {
		return details, err
	}
	// The receipt and the check have fields of their own.
	details.Comments = slices.DeleteFunc(details.Comments, func(comment guestapi.Comment) bool {
		return gitea.IsReport(comment, gitea.ReceiptHeading) || gitea.IsReport(comment, gitea.CheckHeading)
	})
	details.Review.Receipt, err = s.receipt(repo, item.Number, item.Review.Receipt)
	if err != nil || item.Kind != model.PullRequest {
		return details, err
	}
	if details.Session, err = repo.Opener(item.Number); err != nil {
		return details, err
	}
	if details.Uncommitted, err = store.Uncommitted(details.Session).Get(s.Store); err != nil {
		return details, err
	}
	var commits []string
	if details.BaseID, commits, err = commitsOf(ctx, repo, item.Item.Item); err != nil {
		return details, err
	}
	details.Standing = standingOf(item.ID, withTwins(reviews), commits)
	base, err := repo.Branch(item.Base)
	if err != nil {
		return details, err
	}
	details.LocalBase = base.Local
	if details.StandIns, err = repo.StandIns(); err != nil {
		return details, err
	}
	if details.UserTips, err = userTips(ctx, repo); err != nil {
		return details, err
	}
	if details.LastNumber, err = repo.AsOwner().LastNumber(ctx); err != nil {
		return details, err
	}
	err = s.addOtherPulls(ctx, slug, &details, commits)
	return details, err
}

func userTips(ctx context.Context, repo *gitea.Repository) ([]string, error) {
	branches, err := repo.Branches("")
	if err != nil {
		return nil, err
	}
	refs, err := repo.AsOwner().Refs(ctx)
	var tips []string
	for _, branch := range branches {
		if tip := refs.ID(gitwire.BranchPrefix + branch.Name); tip != gitwire.ZeroID {
			tips = append(tips, tip)
		}
	}
	return tips, err
}

// addOtherPulls adds the objections and the branches on GitHub of every copy, because a checkout carries commits from one to another.
func (s *Service) addOtherPulls(ctx context.Context, slug string, details *api.ItemDetails, commits []string) error {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return err
	}
	for _, repo := range copies {
		reviews, err := repo.Reviews()
		if err != nil {
			return err
		}
		standIns, err := repo.StandIns()
		if err != nil {
			return err
		}
		for _, objection := range objections(withTwins(reviews)) {
			objection.From, objection.Slug, objection.StandIns = objection.From+repo.offset, repo.Slug, standIns
			details.Objections = append(details.Objections, objection)
		}
		for _, branch := range promotedBranches(reviews, commits) {
			branch.ID += repo.offset
			if branch.ID != details.ID {
				details.Branches = append(details.Branches, branch)
			}
		}
	}
	return nil
}

// commitsOf returns the commit that a PR is compared with, and the PR's own commits.
func commitsOf(ctx context.Context, repo *gitea.Repository, item model.Item) (base string, commits []string, err error) {
	if item.Kind != model.PullRequest {
		return "", nil, nil
	}
	refs, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return "", nil, err
	}
	// The forge updates a merge base late, so that serves only once the base may hold the PR itself.
	if base = refs.ID(gitwire.BranchPrefix + item.Base); item.State != model.Open || base == gitwire.ZeroID {
		base = cmp.Or(item.MergeBase, base)
	}
	commits, err = repo.AsOwner().Commits(ctx, item.HeadID, base)
	return base, commits, err
}
