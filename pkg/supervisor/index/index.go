// Package index keeps a copy of each repository's items in the state, so that the inbox need not ask the forge.
//
// A write to a repository marks it stale, in the state, before the write is sent. The forge is then asked what has
// changed: at once, and again a little later, because it does some of its work after it has replied.
package index

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// source says where the index of one slug is from.
type source struct {
	// Forge is the address of the user's own, or that of the bundled one's engine.
	Forge string `json:"forge"`
	// Repository is the ID of its record, or 0 if the forge lacks it.
	Repository int64 `json:"repository"`
	// Since is where the next reading goes on from.
	Since time.Time `json:"since"`
}

func sourceOf(slug string) model.Setting[source] { return model.Setting[source]("index of " + slug) }

// staleMark is set from before a write until the index has all that came of it.
func staleMark(slug string) model.Setting[bool] {
	return model.Setting[bool]("stale index of " + slug)
}

// Items returns what was last read of one of the forge's repositories. The caller must not change it.
func Items(state *store.Store, slug string) ([]model.Indexed, error) {
	from, err := sourceOf(slug).Get(state)
	if err != nil {
		return nil, err
	}
	return state.Indexed(from.Repository)
}

// Stale reports whether Items may differ from what a forge has. While that forge is in use, its Keeper knows better.
func Stale(state *store.Store, forge, slug string) bool {
	from, err := sourceOf(slug).Get(state)
	marked, markErr := staleMark(slug).Get(state)
	return err != nil || markErr != nil || marked || from.Forge != forge || forge == ""
}

// read brings the index up to date. With whole, it does not rely on what it has.
func (k *Keeper) read(ctx context.Context, slug string, whole bool) error {
	from, err := sourceOf(slug).Get(k.Store)
	if err != nil {
		return err
	}
	repo, err := k.Forge.Repository(ctx, slug)
	if errors.Is(err, gitea.ErrNoRepository) {
		return k.setSource(slug, from, source{Forge: k.Name})
	}
	if err != nil {
		return err
	}
	since := from.Since
	if whole || from.Forge != k.Name || from.Repository != repo.ID {
		since = time.Time{}
	}
	known, err := k.Store.Indexed(repo.ID)
	if err != nil {
		return err
	}
	items, next, err := readItems(ctx, repo.AsOwner(), known, since)
	if err == nil {
		err = k.Store.SetIndexed(repo.ID, items)
	}
	if err != nil {
		return err
	}
	return k.setSource(slug, from, source{Forge: k.Name, Repository: repo.ID, Since: next})
}

func (k *Keeper) setSource(slug string, old, now source) error {
	if old.Forge == now.Forge && old.Repository == now.Repository && old.Since.Equal(now.Since) {
		return nil
	}
	if old.Repository != now.Repository {
		defer k.Store.IndexChanged(old.Repository)
	}
	return sourceOf(slug).Set(k.Store, now)
}

// readItems returns all of a repository's items, and asks the forge only for those that differ from known.
func readItems(ctx context.Context, forge gitea.Actor, known []model.Indexed, since time.Time) ([]model.Indexed, time.Time, error) {
	var moved []int64
	var group errgroup.Group
	if !since.IsZero() {
		group.Go(func() (err error) {
			moved, err = movedPulls(ctx, forge, known)
			return err
		})
	}
	touched, err := forge.Touched(ctx, since)
	if err = errors.Join(err, group.Wait()); err != nil {
		return nil, since, err
	}
	var read []model.Item
	if touched.Unknown {
		known = nil
		read, err = forge.Items(ctx)
	} else {
		read, err = readEach(ctx, forge, slices.Compact(slices.Sorted(slices.Values(slices.Concat(touched.Numbers, moved)))))
	}
	items := slices.DeleteFunc(slices.Clone(known), func(old model.Indexed) bool {
		return slices.ContainsFunc(read, func(item model.Item) bool { return item.Number == old.Number })
	})
	for _, item := range read {
		items = append(items, model.IndexedOf(item))
	}
	return items, touched.Next, err
}

// movedPulls returns the numbers of the open PRs whose branch is not where the index has it.
func movedPulls(ctx context.Context, forge gitea.Actor, known []model.Indexed) (moved []int64, err error) {
	pulls := slices.DeleteFunc(slices.Clone(known), func(item model.Indexed) bool {
		return item.Kind != model.PullRequest || item.State != model.Open
	})
	if len(pulls) == 0 {
		return nil, nil
	}
	var branches []string
	for _, pull := range pulls {
		branches = append(branches, gitwire.BranchPrefix+pull.Head)
	}
	refs, err := forge.RefsUnder(ctx, branches...)
	for i, pull := range pulls {
		if refs.ID(branches[i]) != pull.HeadID {
			moved = append(moved, pull.Number)
		}
	}
	return moved, err
}

func readEach(ctx context.Context, forge gitea.Actor, numbers []int64) ([]model.Item, error) {
	items := make([]model.Item, len(numbers))
	var group errgroup.Group
	group.SetLimit(4)
	for i, number := range numbers {
		group.Go(func() (err error) {
			items[i], err = forge.Item(ctx, number)
			return err
		})
	}
	return items, group.Wait()
}
