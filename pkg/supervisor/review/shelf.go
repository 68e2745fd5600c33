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

// annexStep separates the IDs of a repository's annexes, each of which numbers its own items from 1.
const annexStep = 100000

// shelf is one repository of the forge, with what its items' IDs start from.
type shelf struct {
	*gitea.Repository
	offset int64
}

// shelves returns the forge's copies of a repository of the user's.
func (d *Service) shelves(ctx context.Context, slug string) ([]shelf, error) {
	family, err := d.Store.Family(slug)
	if err != nil {
		return nil, err
	}
	var shelves []shelf
	for i, member := range family {
		repo, err := d.Forge.Repository(ctx, member)
		if err == nil {
			d.PostReceipts(ctx, repo) // No item is shown without its session.
			shelves = append(shelves, shelf{repo, int64(i) * annexStep})
		} else if !errors.Is(err, gitea.ErrNoRepository) {
			return nil, err
		}
	}
	return shelves, nil
}

// find returns the item with an ID. The number on an annexed item's page will do, if no other item has it.
func (d *Service) find(ctx context.Context, slug string, id int64) (shelf, api.Item, error) {
	shelves, err := d.shelves(ctx, slug)
	if err != nil {
		return shelf{}, api.Item{}, err
	}
	var holders []shelf
	var found model.Item
	for _, s := range shelves {
		exact := s.offset == id-id%annexStep
		if !exact && id >= annexStep {
			continue
		}
		item, err := s.AsOwner().Item(ctx, id%annexStep)
		if errors.Is(err, gitea.ErrNoItem) {
			continue
		} else if err != nil {
			return shelf{}, api.Item{}, err
		}
		if holders, found = append(holders, s), item; exact {
			break
		}
	}
	if len(holders) > 1 {
		var ids []string
		for _, s := range holders {
			ids = append(ids, fmt.Sprintf("#%d", s.offset+id))
		}
		return shelf{}, api.Item{}, problem.New(fmt.Sprintf("#%d could be %s", id, strings.Join(ids, " or ")), "Give the full number, as `forge list` shows it.")
	}
	if len(holders) == 0 {
		return shelf{}, api.Item{}, problem.New(fmt.Sprintf("this repository has no PR or issue #%d", id), "See `forge list`.")
	}
	described, err := d.describe(holders[0], found)
	if err != nil {
		return shelf{}, api.Item{}, err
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
	return number + int64(slices.Index(family, forgeSlug))*annexStep, err
}
