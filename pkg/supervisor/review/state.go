package review

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// CreateIssue opens an issue of the user's. A repository that is new to the forge is made for it, with no commit.
func (s *Service) CreateIssue(ctx context.Context, slug string, issue api.IssueRequest) (Located, error) {
	if err := issue.Check(); err != nil {
		return Located{}, err
	}
	repo, err := s.Forge.EnsureRepository(ctx, slug)
	if err != nil {
		return Located{}, err
	}
	draft := model.Draft{Kind: model.Issue, Title: strings.TrimSpace(issue.Title), Body: issue.Body}
	item, err := repo.AsReviewer().Create(ctx, draft)
	if err != nil {
		return Located{}, err
	}
	return s.Locate(ctx, slug, item.Number)
}

// Reopen opens a closed item again, and returns it as it is then. One that is open stays so.
// A PR whose branch has moved meanwhile has the new commits, which voids its approval.
func (s *Service) Reopen(ctx context.Context, slug string, id int64) (Located, error) {
	item, err := s.Locate(ctx, slug, id)
	if err != nil {
		return item, err
	}
	if item.State == model.Merged {
		return item, problem.New(fmt.Sprintf("#%d was merged in the forge, so it cannot be reopened", item.ID),
			"Start a new PR for further work: `forge auto \"TASK\"`.")
	}
	if item.LacksCommits() {
		return item, item.errNoCommits()
	}
	err = item.Repo.Reopen(ctx, item.Item.Item)
	failed := fmt.Sprintf("cannot reopen #%d", item.ID)
	if errors.Is(err, gitea.ErrDuplicate) {
		return item, problem.Wrap(err, failed, "Go on with that one, or close it first. `forge list` shows it.")
	}
	if _, missing := errors.AsType[gitea.MissingBranchError](err); missing {
		return item, problem.Wrap(err, failed, fmt.Sprintf("`forge checkout %d` still brings you its commits.", item.ID))
	}
	if err != nil {
		return item, err
	}
	return s.Locate(ctx, slug, item.ID)
}

// Close closes an item, and returns it as it is then. A job that watches it ends. One that is not open stays as it is.
func (s *Service) Close(ctx context.Context, slug string, id int64) (Located, error) {
	item, err := s.Locate(ctx, slug, id)
	if err != nil || item.State != model.Open {
		return item, err
	}
	if err := item.Repo.AsOwner().Close(ctx, item.Number); err != nil {
		return item, err
	}
	s.Decided()
	item.State = model.Closed
	return item, nil
}
