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
	family, err := s.Store.Family(slug)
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

// find returns the item with an ID. The number on its page will do, if no other item has it.
func (s *Service) find(ctx context.Context, slug string, id int64) (repositoryCopy, api.Item, error) {
	copies, err := s.copies(ctx, slug)
	if err != nil {
		return repositoryCopy{}, api.Item{}, err
	}
	var holders []repositoryCopy
	var found model.Item
	for _, repo := range copies {
		exact := repo.offset == id-id%idsPerCopy
		if !exact && id >= idsPerCopy {
			continue
		}
		item, err := repo.AsOwner().Item(ctx, id%idsPerCopy)
		if errors.Is(err, gitea.ErrNoItem) {
			continue
		} else if err != nil {
			return repositoryCopy{}, api.Item{}, err
		}
		if holders, found = append(holders, repo), item; exact {
			break
		}
	}
	if len(holders) > 1 {
		var ids []string
		for _, repo := range holders {
			ids = append(ids, fmt.Sprintf("#%d", repo.offset+id))
		}
		return repositoryCopy{}, api.Item{}, problem.New(fmt.Sprintf("#%d could be %s", id, strings.Join(ids, " or ")), "Give the full number, as `forge list` shows it.")
	}
	if len(holders) == 0 {
		return repositoryCopy{}, api.Item{}, problem.New(fmt.Sprintf("this repository has no PR or issue #%d", id), "See `forge list`.")
	}
	described, err := s.describe(holders[0], found)
	if err != nil {
		return repositoryCopy{}, api.Item{}, err
	}
	return holders[0], described[0], nil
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
	family, err := state.Family(slug)
	return number + int64(slices.Index(family, forgeSlug))*idsPerCopy, err
}
