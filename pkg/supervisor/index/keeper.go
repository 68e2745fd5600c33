package index

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"forge/pkg/gitea"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

const (
	// burstGap keeps the writes of one command together, and lateDelay gives the forge's own queues time.
	burstGap  = 20 * time.Millisecond
	lateDelay = 3 * time.Second
)

// Services are what a Keeper works with.
type Services struct {
	Store *store.Store
	Forge *gitea.Forge
	// Name tells the forge from others that the install has used.
	Name string
	Log  *slog.Logger
}

// Keeper keeps the index true for one forge. It starts no forge unless it is asked to Refresh.
type Keeper struct {
	Services
	open  context.Context
	close context.CancelFunc
	work  sync.WaitGroup

	// mu guards slots and their fields. It is held across no request.
	mu    sync.Mutex
	slots map[string]*slot
}

// slot is what a Keeper knows of one slug.
type slot struct {
	// reading is held while the forge is read, and the result stored.
	reading *semaphore.Weighted
	// changes counts the writes and doubts so far, and read is the count that the index reflects.
	// lost is the count at the last Doubt: until read reaches it, every item must be read again.
	changes, read, lost int64
	// writes are under way.
	writes int
	// marked says that the state has the staleMark, and followed that a goroutine is working to remove it.
	marked, followed bool
	// wake tells that goroutine of a change.
	wake chan struct{}
}

// Keep has a Keeper observe the forge, which must not have been used yet.
func Keep(services Services) *Keeper {
	k := &Keeper{Services: services, slots: map[string]*slot{}}
	k.open, k.close = context.WithCancel(context.Background())
	k.Forge.Observe(k)
	return k
}

// slot needs the lock.
func (k *Keeper) slot(slug string) *slot {
	s := k.slots[slug]
	if s == nil {
		s = &slot{reading: semaphore.NewWeighted(1), wake: make(chan struct{}, 1)}
		s.marked, _ = staleMark(slug).Get(k.Store)
		if Stale(k.Store, k.Name, slug) {
			s.changes++
		}
		k.slots[slug] = s
	}
	return s
}

// Stale reports whether a repository has changed since it was last read.
func (k *Keeper) Stale(slug string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.slot(slug)
	return s.read < s.changes
}

// Writing implements gitea.Observer.
func (k *Keeper) Writing(slug string) (done func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.slot(slug)
	s.writes++
	k.mark(slug, s)
	return sync.OnceFunc(func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		s.writes--
		s.changes++
		k.follow(slug, s)
	})
}

// mark needs the lock. A state that cannot be written must not keep an agent's work from the forge, so it only logs that.
func (k *Keeper) mark(slug string, s *slot) {
	if s.marked {
		return
	}
	err := staleMark(slug).Set(k.Store, true)
	if s.marked = err == nil; err != nil {
		k.Log.Warn("cannot mark the index as stale", "repository", slug, "error", err)
	}
}

// Replaced implements gitea.Observer.
func (k *Keeper) Replaced() {
	slugs, err := k.Store.ForgeSlugs()
	if err != nil {
		k.Log.Warn("cannot mark the index as stale", "error", err)
	}
	for _, slug := range slugs {
		k.Doubt(slug)
	}
}

// Doubt has all of a repository's items read again, after a change that did not pass through the forge's transport.
func (k *Keeper) Doubt(slug string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.slot(slug)
	s.changes++
	s.lost = s.changes
	k.mark(slug, s)
	// The next supervisor must doubt it too.
	if from, err := sourceOf(slug).Get(k.Store); err == nil {
		_ = sourceOf(slug).Set(k.Store, source{Forge: from.Forge, Repository: from.Repository})
	}
	k.follow(slug, s)
}

// Refresh returns once the index has every write to a repository that has ended.
func (k *Keeper) Refresh(ctx context.Context, slug string) error {
	k.mu.Lock()
	s := k.slot(slug)
	wanted := s.changes
	k.mu.Unlock()
	err := k.readUpTo(ctx, slug, s, wanted)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err == nil && s.marked && !s.followed {
		k.follow(slug, s) // The mark may be an earlier supervisor's.
	}
	return err
}

func (k *Keeper) readUpTo(ctx context.Context, slug string, s *slot, wanted int64) error {
	isRead := func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		return s.read >= wanted
	}
	if isRead() {
		return nil
	}
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reading.Release(1)
	if isRead() {
		return nil
	}
	return k.readNow(ctx, slug, s)
}

// readNow is for the holder of s.reading.
func (k *Keeper) readNow(ctx context.Context, slug string, s *slot) error {
	k.mu.Lock()
	changes, whole := s.changes, s.lost > s.read
	k.mu.Unlock()
	if err := problem.Guard(func() error { return k.read(ctx, slug, whole) }); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	s.read = changes
	return nil
}

// readAndUnmark reads a repository once more, and removes its mark unless a write has come meanwhile.
func (k *Keeper) readAndUnmark(ctx context.Context, slug string, s *slot) error {
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reading.Release(1)
	if err := k.readNow(ctx, slug, s); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if s.writes > 0 || s.read < s.changes {
		return nil
	}
	s.marked = false
	return staleMark(slug).Delete(k.Store)
}

// follow needs the lock. It starts the goroutine that reads the repository soon, and removes its mark after lateDelay with no change.
func (k *Keeper) follow(slug string, s *slot) {
	if k.open.Err() != nil {
		return
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	if !s.followed {
		s.followed = true
		k.work.Go(func() { k.keepUp(slug, s) })
	}
}

func (k *Keeper) keepUp(slug string, s *slot) {
	for {
		var err error
		select {
		case <-k.open.Done():
			return
		case <-s.wake:
			time.Sleep(burstGap)
			k.mu.Lock()
			wanted := s.changes
			k.mu.Unlock()
			if k.Forge.Connected() {
				_ = k.readUpTo(k.open, slug, s, wanted) // It is tried again below.
			}
			continue
		case <-time.After(lateDelay):
		}
		if k.Forge.Connected() {
			err = k.readAndUnmark(k.open, slug, s)
		}
		if err != nil && k.open.Err() == nil && !errors.Is(err, gitea.ErrLost) {
			k.Log.Warn("cannot bring the index up to date", "repository", slug, "error", err)
		}
		k.mu.Lock()
		s.followed = len(s.wake) > 0
		over := !s.followed
		k.mu.Unlock()
		if over {
			return
		}
	}
}

// Close ends the work in the background. What is stale stays marked.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.close()
	k.mu.Unlock()
	k.work.Wait()
}

// FlushAndClose is Close for a forge that is about to be stopped. It first reads what it can, so that the inbox need not start it again.
func (k *Keeper) FlushAndClose(ctx context.Context) {
	k.Close()
	ctx, cancel := context.WithTimeout(ctx, lateDelay)
	defer cancel()
	k.mu.Lock()
	marked := maps.Clone(k.slots)
	maps.DeleteFunc(marked, func(_ string, s *slot) bool { return !s.marked })
	k.mu.Unlock()
	for slug, s := range marked {
		if k.Forge.Connected() {
			_ = k.readAndUnmark(ctx, slug, s)
		}
	}
}
