package backup

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// batchDelay is how long changes are collected before they are copied. Most come in bursts.
	batchDelay = 2 * time.Second
	// maxRest bounds the rest between two rounds, and so what a removal of the volume can lose.
	maxRest = 10 * time.Second
	// retryDelay follows a failure.
	retryDelay = 30 * time.Second
	// copyTimeout bounds one round of copying, so that an engine which hangs is noticed.
	copyTimeout = 30 * time.Minute
)

// changes are what the backup may be behind on.
type changes struct {
	everything, database bool
	slugs                map[string]bool
}

// queue holds the changes until the worker takes them.
type queue struct {
	woken chan struct{}
	stop  context.CancelFunc
	done  chan struct{}

	mu      sync.Mutex
	pending changes
	failure error
}

// Close ends the copying. What is pending is left to the next supervisor.
func (b *Backup) Close() {
	b.stop()
	<-b.done
}

func (b *Backup) wake() {
	select {
	case b.woken <- struct{}{}:
	default:
	}
}

func (b *Backup) add(more changes) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending.everything = b.pending.everything || more.everything
	b.pending.database = b.pending.database || more.database
	maps.Copy(b.pending.slugs, more.slugs)
}

func (b *Backup) take() changes {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.pending
	b.pending = changes{slugs: map[string]bool{}}
	return taken
}

// Pushed notes that a repository's refs may have changed.
func (b *Backup) Pushed(slug string) { b.note(changes{slugs: map[string]bool{slug: true}}) }

// Edited notes that the database may have changed.
func (b *Backup) Edited() { b.note(changes{database: true}) }

func (b *Backup) note(more changes) {
	b.add(more)
	b.wake()
}

// Saved notes that a session's record names other commits. The backup of one that is removed goes at once.
func (b *Backup) Saved(_ context.Context, session string) {
	record, err := b.store.Session(session)
	if err != nil {
		b.note(changes{everything: true})
		return
	}
	if record.Name != "" {
		b.Pushed(record.ForgeSlug)
		return
	}
	for _, slug := range folders(b.path("repositories")) {
		folder := b.sessionPath(slug, session)
		if !exists(folder) {
			continue
		}
		if err := os.RemoveAll(folder); err != nil {
			b.log.Error("cannot remove a session's backup", "session", session, "error", err)
		}
		// A round that is under way may write it again.
		b.Pushed(slug)
	}
}

// Failure says why the backup is behind, if the last try failed.
func (b *Backup) Failure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

func (b *Backup) work(ctx context.Context) {
	defer close(b.done)
	var rested time.Time
	for {
		select {
		case <-b.woken:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(max(batchDelay, time.Until(rested))):
		case <-ctx.Done():
			return
		}
		began := time.Now()
		err := b.Flush(ctx)
		// A busy install spends about a tenth of its time here.
		rested = time.Now().Add(min(9*time.Since(began), maxRest))
		if err != nil && ctx.Err() == nil {
			b.log.Warn("the backup is behind", "error", err)
			rested = time.Now().Add(retryDelay)
			b.wake()
		}
	}
}

// Flush brings the backup up to date, if the forge is running.
func (b *Backup) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	b.writing.Lock()
	defer b.writing.Unlock()
	taken := b.take()
	if !taken.everything && !taken.database && len(taken.slugs) == 0 {
		return nil
	}
	err := b.copy(ctx, taken)
	if err != nil {
		b.add(taken)
	}
	// A forge that is down has nothing new, and its next start wakes the worker.
	if errors.Is(err, errEmpty) || (err != nil && ctx.Err() == nil && !b.volume.Running(ctx)) {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failure = err
	return err
}

// copy takes the database last, because a branch that has moved changes that too.
func (b *Backup) copy(ctx context.Context, taken changes) error {
	if err := b.identify(ctx); err != nil {
		return err
	}
	slugs, err := b.volume.slugs(ctx)
	if err != nil {
		return err
	}
	if !taken.everything {
		slugs = slices.DeleteFunc(slugs, func(slug string) bool { return !taken.slugs[slug] })
	}
	database := taken.everything || taken.database
	var failures error
	for _, slug := range slices.DeleteFunc(slugs, b.Lost) {
		moved, err := b.copyRepository(ctx, slug)
		database, failures = database || moved, errors.Join(failures, err)
	}
	if !database {
		return failures
	}
	if err := b.volume.packDatabase(ctx, b.path(databaseFile)); err != nil {
		b.add(changes{database: true})
		return errors.Join(failures, err)
	}
	// A writer that was killed leaves a hidden file.
	return errors.Join(failures, removeFiles(b.path(), func(name string) bool { return strings.HasPrefix(name, ".") }))
}
