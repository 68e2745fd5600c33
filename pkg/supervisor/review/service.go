// Package review keeps what the reviewer was shown and what they decided, and says where each item stands.
// Verdicts reach it only from the supervisor's socket and the signed-in page, so no agent can give one.
package review

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

// Service answers for the items of every repository.
type Service struct {
	Store   *store.Store
	Forge   *gitea.Forge
	Log     *slog.Logger
	Audit   *audit.Log
	PageURL func(path string) string
	// Unwatched is set if the forge's pages do not pass through Watch, so that Gather must fetch their verdicts.
	Unwatched bool
	// Decided is called once a verdict or a promotion can be read in the forge.
	Decided func()
}

// List returns a repository's items, newest first. It follows an objection into other PRs only where one is approved.
func (s *Service) List(ctx context.Context, slug string) ([]api.Item, error) {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return nil, err
	}
	var all []api.Item
	for _, repo := range copies {
		items, err := repo.AsOwner().Items(ctx)
		if err != nil {
			return nil, err
		}
		described, err := s.describe(repo, items...)
		if err != nil {
			return nil, err
		}
		for _, item := range described {
			if check := item.Review.Check; check != nil {
				check.Log, check.ProofLog, check.ProofNames = "", "", nil // A list of many would be too large to send.
			}
		}
		all = append(all, described...)
	}
	return all, nil
}

// OpenedBy returns the items that a session opened.
func (s *Service) OpenedBy(ctx context.Context, session model.Session) ([]api.Item, error) {
	if repo, err := s.Forge.Repository(ctx, session.ForgeSlug); err == nil {
		s.PostReceipts(ctx, repo) // One whose opening was cut short counts too.
	}
	ids, err := IDs(s.Store, session)
	if err != nil {
		return nil, err
	}
	items := make([]api.Item, len(ids))
	for i, id := range ids {
		item, err := s.Locate(ctx, session.Slug, id)
		if err != nil {
			return nil, err
		}
		items[i] = item.Item
	}
	return items, nil
}

// describe adds each item's record, after voiding any approval that the item has moved away from.
func (s *Service) describe(repo repositoryCopy, items ...model.Item) ([]api.Item, error) {
	reviews, err := repo.Reviews()
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if err := s.voidIfOutdated(repo.Repository, item, reviews[item.Number].Verdict); err != nil {
			return nil, err
		}
	}
	described := make([]api.Item, len(items))
	for i, item := range items {
		id, review := repo.offset+item.Number, reviews[item.Number]
		commits := cmp.Or(review.Verdict, &model.Verdict{}).Commits
		described[i] = api.Item{
			Item: item, ID: id, Slug: repo.Slug, URL: s.PageURL(gitea.ItemPath(repo.Slug, item)),
			Review: review, Standing: standingOf(id, reviews, commits),
		}
	}
	return described, nil
}

// standingOf is standing, with IDs in place of numbers.
func standingOf(id int64, reviews map[int64]model.Review, commits []string) api.Standing {
	found := standing(id%idsPerCopy, reviews, commits)
	found.From += id - id%idsPerCopy
	return found
}

// PagePath returns the path of an item's page, or with ID 0 the home page's. A forge of the user's has the repository's.
func (s *Service) PagePath(ctx context.Context, slug string, id int64) (string, error) {
	if id != 0 {
		item, err := s.Locate(ctx, slug, id)
		return gitea.ItemPath(item.Slug, item.Item.Item), err
	}
	if !s.Unwatched || slug == "" {
		return "/", nil
	}
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return "", err
	}
	if len(copies) == 0 {
		return "", problem.New(gitea.ErrNoRepository.Error(), "Run `forge` here to start a session.")
	}
	return gitea.PagePath(copies[0].Slug), nil
}

// note enters what became of an item in the record of the session that opened it.
func (s *Service) note(repo *gitea.Repository, number int64, actor, kind, verdict, reason string) {
	event := model.Event{Actor: actor, Kind: kind, Verdict: verdict, Target: fmt.Sprintf("#%d", number), Reason: reason}
	if event.Session, _ = repo.Opener(number); event.Session != "" {
		s.Audit.Add(event)
	}
}

// verdictFor is the audit log's word for an outcome.
func verdictFor(allowed bool) string {
	if allowed {
		return model.Allow
	}
	return model.Deny
}
