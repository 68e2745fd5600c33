package review

import (
	"cmp"
	"context"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"

	"forge/pkg/api"
)

// Examine returns an item with all that its review or promotion needs.
func (d *Desk) Examine(ctx context.Context, slug string, id int64) (api.Dossier, error) {
	s, item, err := d.find(ctx, slug, id)
	if err != nil {
		return api.Dossier{}, err
	}
	dossier := api.Dossier{Item: item, Promotions: map[int64]model.Promotion{}, Origins: map[int64]model.Origin{}}
	reviews, err := s.Reviews()
	if err != nil {
		return dossier, err
	}
	for number, review := range reviews {
		if review.Origin != nil {
			dossier.Origins[number] = *review.Origin
		}
		if review.Promotion != nil && review.Promotion.Number != 0 {
			dossier.Promotions[number] = model.Promotion{Repo: review.Promotion.Repo, Number: review.Promotion.Number}
		}
	}
	if dossier.Comments, err = s.AsOwner().Comments(ctx, item.Number); err != nil {
		return dossier, err
	}
	if err := d.withReceipt(s.Repository, &dossier); err != nil || item.Kind != model.PullRequest {
		return dossier, err
	}
	var commits []string
	if dossier.BaseID, commits, err = commitsOf(ctx, s.Repository, item.Item); err != nil {
		return dossier, err
	}
	dossier.Standing = s.standing(item.Number, reviews, commits)
	base, err := s.Branch(item.Base)
	if err != nil {
		return dossier, err
	}
	dossier.LocalBase = base.Local
	if dossier.StandIns, err = s.StandIns(); err != nil {
		return dossier, err
	}
	if dossier.UserTips, err = userTips(ctx, s.Repository); err != nil {
		return dossier, err
	}
	if dossier.LastNumber, err = s.AsOwner().LastNumber(ctx); err != nil {
		return dossier, err
	}
	dossier.Objections, err = d.objections(ctx, slug)
	return dossier, err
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

// objections gathers those of every shelf, because a checkout carries commits from one to another.
func (d *Desk) objections(ctx context.Context, slug string) ([]api.Objection, error) {
	shelves, err := d.shelves(ctx, slug)
	if err != nil {
		return nil, err
	}
	var all []api.Objection
	for _, s := range shelves {
		reviews, err := s.Reviews()
		if err != nil {
			return nil, err
		}
		standIns, err := s.StandIns()
		if err != nil {
			return nil, err
		}
		for _, objection := range objections(reviews) {
			objection.From, objection.Slug, objection.StandIns = objection.From+s.offset, s.Slug, standIns
			all = append(all, objection)
		}
	}
	return all, nil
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

// withReceipt puts the receipt in a dossier, and leaves out the comments that repeat it or the check.
func (d *Desk) withReceipt(repo *gitea.Repository, dossier *api.Dossier) (err error) {
	dossier.Comments = slices.DeleteFunc(dossier.Comments, func(comment guestapi.Comment) bool {
		return gitea.IsReport(comment, gitea.ReceiptHeading) || gitea.IsReport(comment, gitea.CheckHeading)
	})
	dossier.Review.Receipt, err = d.receipt(repo, dossier.Number, dossier.Review.Receipt)
	return err
}
