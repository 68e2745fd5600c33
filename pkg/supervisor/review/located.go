package review

import (
	"context"
	"errors"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Located is an item with the forge's repository that holds it.
type Located struct {
	api.Item
	Repo *gitea.Repository
}

// Locate returns the item with an ID.
func (s *Service) Locate(ctx context.Context, slug string, id int64) (Located, error) {
	repo, item, err := s.find(ctx, slug, id)
	return Located{Item: item, Repo: repo.Repository}, err
}

// NumberOf returns the number of the item with an ID, and false if it is not in the same repository of the forge.
func (item Located) NumberOf(id int64) (int64, bool) {
	return id % idsPerCopy, id != 0 && id/idsPerCopy == item.ID/idsPerCopy
}

// Footing returns a PR's head, for a sandbox to start from.
func (item Located) Footing(ctx context.Context) (model.BaseCommit, error) {
	if item.Kind != model.PullRequest {
		return model.BaseCommit{}, problem.New(fmt.Sprintf("#%d is an issue, and has no commits", item.ID), "Name a PR. `forge list` shows them.")
	}
	on := model.BaseCommit{ForgeSlug: item.Slug, RepositoryID: item.Repo.ID, Commit: item.HeadID}
	compared, err := item.Repo.AsOwner().Compared(ctx, item.Item.Item)
	if err == nil {
		on.Base, on.Commit, on.Fork = compared.Base, compared.HeadID, compared.MergeBase
	} else if errors.Is(err, gitea.ErrUnrelated) || errors.Is(err, gitea.ErrComparing) {
		err = nil // The head can be had without its base.
	}
	return on, err
}
