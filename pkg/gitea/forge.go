// Package gitea speaks to the forge: the bundled one, which it runs in a container with no network,
// or one that the user runs.
package gitea

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"forge/pkg/text/problem"
)

// ErrNoRepository means that no session has put the repository in the forge.
var ErrNoRepository = errors.New("this repository is not in the forge yet")

// Forge is one forge, of either kind.
type Forge struct {
	backend
	store Store
	// base starts the address of every request.
	base string
	// backup is nil for a forge that keeps none.
	backup Backup
	// observer may be nil.
	observer Observer
	// instance tells the openings that are under way from those that an earlier supervisor left.
	instance string

	mu    sync.Mutex
	slots map[string]*slot
}

// slot is what a Forge holds for one slug. Its locks are held across requests, and delay no other repository.
type slot struct {
	// known is nil until the repository has been found. It is read without a lock.
	known atomic.Pointer[Repository]
	// opening is held to look the repository up, create it or delete it.
	opening *semaphore.Weighted
	// reviewing keeps a verdict that forge is posting from being taken for one given in the page.
	reviewing *semaphore.Weighted
}

func newForge(kind backend, base string, state Store) *Forge {
	return &Forge{backend: kind, base: base, store: state, instance: rand.Text(), slots: map[string]*slot{}}
}

func (f *Forge) slot(slug string) *slot {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.slots[slug] == nil {
		f.slots[slug] = &slot{opening: semaphore.NewWeighted(1), reviewing: semaphore.NewWeighted(1)}
	}
	return f.slots[slug]
}

// forgetRepositories has each one looked up again at its next use.
func (f *Forge) forgetRepositories() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, slot := range f.slots {
		slot.known.Store(nil)
	}
}

// Check starts the forge if need be, and makes one request as its owner.
func (f *Forge) Check(ctx context.Context) error {
	signedIn, err := f.signIn(ctx)
	if err == nil {
		_, _, err = f.client(ctx, f.credential(Owner, signedIn)).GetMyUserInfo()
	}
	return err
}

// ReviewerPassword is what the relay signs the browser in with.
func (f *Forge) ReviewerPassword(ctx context.Context) (string, error) {
	signedIn, err := f.signIn(ctx)
	return signedIn.ReviewerPassword, err
}

// Repository returns the repository called slug, or ErrNoRepository.
func (f *Forge) Repository(ctx context.Context, slug string) (*Repository, error) {
	return f.open(ctx, slug, openOptions{})
}

// EnsureRepository returns the repository called slug, which it creates if need be. It also does what Vet does.
func (f *Forge) EnsureRepository(ctx context.Context, slug string) (*Repository, error) {
	return f.open(ctx, slug, openOptions{create: true, recheck: f.othersCanEdit()})
}

// Vet checks that a repository is still safe to push an agent's work to, in a forge where that can change.
func (f *Forge) Vet(ctx context.Context, slug string) (err error) {
	if f.othersCanEdit() {
		_, err = f.open(ctx, slug, openOptions{recheck: true})
	}
	return err
}

type openOptions struct {
	create bool
	// recheck asks the forge even about a repository that is known.
	recheck bool
	// restoring allows a repository whose commits are only in the backup.
	restoring bool
}

func (f *Forge) open(ctx context.Context, slug string, options openOptions) (*Repository, error) {
	signedIn, err := f.signIn(ctx)
	if err != nil {
		return nil, err
	}
	owner, slot := Actor{f, slug, f.credential(Owner, signedIn)}, f.slot(slug)
	if f.HasBackup() && f.backup.Lost(slug) {
		if !options.restoring {
			return nil, ErrLost
		}
		if err := withLock(ctx, slot.opening, func() error { return owner.deleteIfNeverPushed(ctx) }); err != nil {
			return nil, err
		}
	}
	if known := slot.known.Load(); known != nil && !options.recheck {
		return known, nil
	}
	if err := slot.opening.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer slot.opening.Release(1)
	known := slot.known.Load()
	if known != nil && !options.recheck {
		return known, nil
	}
	record, err := f.find(ctx, owner)
	if errors.Is(err, ErrNoRepository) && options.create {
		// The forge takes a cancelled request as a reason to stop halfway.
		if record, err = f.create(context.WithoutCancel(ctx), owner); err != nil {
			remedy := cmp.Or(problem.From(err).Remedy, "Check the forge's free disk, then try again.")
			return nil, problem.Wrap(err, "cannot set up the repository in the forge", remedy)
		}
	}
	if err != nil {
		return nil, err
	}
	if known == nil || known.ID != record.ID {
		known = newRepository(f, record, signedIn)
		slot.known.Store(known)
	}
	return known, nil
}

func (f *Forge) find(ctx context.Context, owner Actor) (Record, error) {
	found, res, err := owner.api(ctx).GetRepo(Owner, owner.slug)
	if hasStatus(res, http.StatusNotFound) {
		return Record{}, ErrNoRepository
	}
	if err != nil {
		return Record{}, fmt.Errorf("cannot open the repository in the forge: %w", err)
	}
	return f.recordOf(ctx, owner, found)
}
