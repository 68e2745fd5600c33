package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

// Located is an item with the forge's repository that holds it.
type Located struct {
	api.Item
	Repo *gitea.Repository
}

// NumberOf returns the number of the item with an ID, and false if it is not in the same repository of the forge.
func (item Located) NumberOf(id int64) (int64, bool) {
	return id % idsPerCopy, id != 0 && id/idsPerCopy == item.ID/idsPerCopy
}

// BaseCommit returns a PR's head, for a sandbox to start from.
func (item Located) BaseCommit(ctx context.Context) (model.BaseCommit, error) {
	if item.Kind != model.PullRequest {
		return model.BaseCommit{}, problem.New(fmt.Sprintf("#%d is an issue, and has no commits", item.ID),
			"Name a PR. `forge list` shows them.")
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

// errNoCommits explains a PR whose commits were not restored with the forge's volume.
func (item Located) errNoCommits() error {
	cause := fmt.Sprintf("the commits of #%d were not restored with the forge's volume", item.ID)
	if promotion := item.Review.Promotion; promotion != nil && promotion.Published {
		return problem.New(cause, "It was promoted to "+promotion.URL+".")
	}
	return problem.New(cause, "`forge list` says if they can be. A pruned session's are gone.")
}

// idsPerCopy separates the IDs of a repository's copies in the forge: the one with its history, and then
// its no-history repositories. Each numbers its own items from 1.
const idsPerCopy = 100000

// repositoryCopy is one repository of the forge, with what its items' IDs start from.
type repositoryCopy struct {
	*gitea.Repository
	offset int64
}

// copies returns the forge's copies of a repository of the user's.
func (s *Service) copies(ctx context.Context, slug string) ([]repositoryCopy, error) {
	family, err := s.Store.SlugsOf(slug)
	if err != nil {
		return nil, err
	}
	var copies []repositoryCopy
	for i, member := range family {
		repo, err := s.Forge.Repository(ctx, member)
		if err == nil {
			s.PostReceipts(ctx, repo) // No item is shown without its session.
			copies = append(copies, repositoryCopy{repo, int64(i) * idsPerCopy})
		} else if !errors.Is(err, gitea.ErrNoRepository) {
			return nil, err
		}
	}
	return copies, nil
}

// Locate returns the item with an ID. The number on its page will do, if no other item has it.
func (s *Service) Locate(ctx context.Context, slug string, id int64) (Located, error) {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return Located{}, err
	}
	var holder repositoryCopy
	var found model.Item
	var ids []string
	for _, repo := range copies {
		exact := repo.offset == id-id%idsPerCopy
		if !exact && id >= idsPerCopy {
			continue
		}
		item, err := repo.AsOwner().Item(ctx, id%idsPerCopy)
		if errors.Is(err, gitea.ErrNoItem) {
			continue
		} else if err != nil {
			return Located{}, err
		}
		holder, found, ids = repo, item, append(ids, fmt.Sprintf("#%d", repo.offset+id))
		if exact {
			break
		}
	}
	if len(ids) > 1 {
		cause := fmt.Sprintf("#%d could be %s", id, strings.Join(ids, " or "))
		return Located{}, problem.New(cause, "Give the full number, as `forge list` shows it.")
	}
	if len(ids) == 0 {
		return Located{}, problem.New(fmt.Sprintf("this repository has no PR or issue #%d", id), "See `forge list`.")
	}
	described, err := s.describe(holder, found)
	if err != nil {
		return Located{}, err
	}
	return Located{described[0], holder.Repository}, nil
}

// IDs returns the IDs of the items that a session opened. It needs no forge.
func IDs(state *store.Store, session model.Session) ([]int64, error) {
	repo, err := state.RepositoryByID(session.RepositoryID)
	if err != nil {
		return nil, err
	}
	offset, err := ID(state, session.Slug, session.ForgeSlug, 0)
	if err != nil {
		return nil, err
	}
	numbers, err := repo.Items(session.Name)
	for i := range numbers {
		numbers[i] += offset
	}
	return numbers, err
}

// ID returns the number that commands take for an item of one of a repository's copies.
func ID(state *store.Store, slug, forgeSlug string, number int64) (int64, error) {
	family, err := state.SlugsOf(slug)
	return number + int64(slices.Index(family, forgeSlug))*idsPerCopy, err
}
