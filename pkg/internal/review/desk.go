// Package review keeps what the reviewer was shown and what they decided, and says where each item stands.
// Verdicts reach it only from the supervisor's socket and the signed-in page, so no agent can give one.
package review

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"forge/pkg/internal/control"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/record"
	"forge/pkg/internal/store"
)

// annexStep separates the IDs of a repository's annexes, each of which numbers its own items from 1.
const annexStep = 100000

// Desk answers for the items of every repository.
type Desk struct {
	Store   *store.Store
	Forge   *gitea.Forge
	Log     *slog.Logger
	Book    *record.Book
	PageURL func(path string) string
}

// shelf is one repository of the forge, with what its items' IDs start from.
type shelf struct {
	*gitea.Repository
	offset int64
}

// shelves returns the forge's copies of a repository of the user's.
func (d *Desk) shelves(ctx context.Context, slug string) ([]shelf, error) {
	family, err := d.Store.Family(slug)
	if err != nil {
		return nil, err
	}
	var shelves []shelf
	for i, member := range family {
		repo, err := d.Forge.Repository(ctx, member)
		if err == nil {
			shelves = append(shelves, shelf{repo, int64(i) * annexStep})
		} else if !errors.Is(err, gitea.ErrNoRepository) {
			return nil, err
		}
	}
	return shelves, nil
}

// List returns a repository's items, newest first. It follows an objection into other PRs only where one is approved.
func (d *Desk) List(ctx context.Context, slug string) ([]control.Item, error) {
	shelves, err := d.shelves(ctx, slug)
	if err != nil {
		return nil, err
	}
	var all []control.Item
	for _, s := range shelves {
		items, err := s.AsOwner().Items(ctx)
		if err != nil {
			return nil, err
		}
		described, err := d.describe(s, items...)
		if err != nil {
			return nil, err
		}
		all = append(all, described...)
	}
	return all, nil
}

// OpenedBy returns the items that a session opened.
func (d *Desk) OpenedBy(ctx context.Context, session store.Session) ([]control.Item, error) {
	ids, err := IDs(d.Store, session)
	if err != nil {
		return nil, err
	}
	items := make([]control.Item, len(ids))
	for i, id := range ids {
		if _, items[i], err = d.find(ctx, session.Slug, id); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// IDs returns the IDs of the items that a session opened. It needs no forge.
func IDs(state *store.Store, session store.Session) ([]int64, error) {
	repo, err := state.RepositoryByID(session.RepositoryID)
	if err != nil {
		return nil, err
	}
	family, err := state.Family(session.Slug)
	if err != nil {
		return nil, err
	}
	numbers, err := repo.Items(session.Name)
	for i := range numbers {
		numbers[i] += int64(slices.Index(family, session.ForgeSlug)) * annexStep
	}
	return numbers, err
}

// find returns the item with an ID. The number on an annexed item's page will do, if no other item has it.
func (d *Desk) find(ctx context.Context, slug string, id int64) (shelf, control.Item, error) {
	shelves, err := d.shelves(ctx, slug)
	if err != nil {
		return shelf{}, control.Item{}, err
	}
	var holders []shelf
	var found gitea.Item
	for _, s := range shelves {
		exact := s.offset == id-id%annexStep
		if !exact && id >= annexStep {
			continue
		}
		item, err := s.AsOwner().Item(ctx, id%annexStep)
		if errors.Is(err, gitea.ErrNoItem) {
			continue
		} else if err != nil {
			return shelf{}, control.Item{}, err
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
		return shelf{}, control.Item{}, problem.New(fmt.Sprintf("#%d could be %s", id, strings.Join(ids, " or ")), "Give the full number, as `forge list` shows it.")
	}
	if len(holders) == 0 {
		return shelf{}, control.Item{}, problem.New(fmt.Sprintf("this repository has no PR or issue #%d", id), "See `forge list`.")
	}
	described, err := d.describe(holders[0], found)
	if err != nil {
		return shelf{}, control.Item{}, err
	}
	return holders[0], described[0], nil
}

// describe adds each item's record, after voiding any approval that the item has moved away from.
func (d *Desk) describe(s shelf, items ...gitea.Item) ([]control.Item, error) {
	reviews, err := s.Reviews()
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if verdict := reviews[item.Number].Verdict; outdated(verdict, item.Content()) {
			verdict.VoidedAt = time.Now()
			d.note(s.Repository, item.Number, record.Forge, record.Review, store.Deny, "the approval is void, because of a change to the "+differences(verdict.On, item.Content()))
			if err := s.ChangeReview(item.Number, func(review *store.Review) {
				if review.Verdict.At.Equal(verdict.At) {
					review.Verdict = verdict
				}
			}); err != nil {
				return nil, err
			}
		}
	}
	described := make([]control.Item, len(items))
	for i, item := range items {
		review := reviews[item.Number]
		var commits []string
		if review.Verdict != nil {
			commits = review.Verdict.Commits
		}
		described[i] = control.Item{
			Item: item, ID: s.offset + item.Number, Slug: s.Slug, URL: d.PageURL(item.PagePath(s.Slug)),
			Review: review, Standing: s.standing(item.Number, reviews, commits),
		}
	}
	return described, nil
}

func (s shelf) standing(number int64, reviews map[int64]store.Review, commits []string) control.Standing {
	found := standing(number, reviews, commits)
	found.From += s.offset
	return found
}

// Recheck voids the approvals that a session's push or edit has outdated, before the session can change things back.
func (d *Desk) Recheck(ctx context.Context, repo *gitea.Repository, session string) {
	numbers, err := repo.Items(session)
	if err == nil && len(numbers) > 0 {
		err = d.recheck(ctx, repo, numbers)
	}
	if err != nil {
		d.Log.Error("cannot recheck approvals", "session", session, "error", err)
	}
}

func (d *Desk) recheck(ctx context.Context, repo *gitea.Repository, numbers []int64) error {
	reviews, err := repo.Reviews()
	for _, number := range numbers {
		if !standingApproval(reviews[number].Verdict) {
			continue
		}
		item, itemErr := repo.AsOwner().Item(ctx, number)
		if itemErr == nil {
			_, itemErr = d.describe(shelf{Repository: repo}, item)
		}
		err = errors.Join(err, itemErr)
	}
	return err
}

// PagePath returns the path of an item's page, or with ID 0 the repository's.
func (d *Desk) PagePath(ctx context.Context, slug string, id int64) (string, error) {
	if id != 0 {
		_, item, err := d.find(ctx, slug, id)
		return item.PagePath(item.Slug), err
	}
	shelves, err := d.shelves(ctx, slug)
	if err != nil {
		return "", err
	}
	if len(shelves) == 0 {
		return "", problem.New(gitea.ErrNoRepository.Error(), "Run `forge` here to start a session.")
	}
	return gitea.PagePath(shelves[0].Slug), nil
}
