package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/lfs"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// The kinds of ref below a session's checkpoint prefix. Each name goes on with a hyphen and the time in nanoseconds.
const (
	workRef  = "work"
	largeRef = "large"
	stateRef = "state"
)

func refPrefix(session, kind string) string { return gateway.CheckpointPrefix(session) + kind + "-" }

func newRef(session, kind string) string {
	return fmt.Sprintf("%s%d", refPrefix(session, kind), time.Now().UnixNano())
}

// Checkpoints returns those of a session that are among refs, oldest first.
func (m *Manager) Checkpoints(name string, refs []gitwire.Ref) ([]model.Checkpoint, error) {
	history, err := store.History(name).Get(m.services.Store)
	known := map[string]model.Checkpoint{}
	for _, entry := range history {
		known[entry.Commit] = entry
	}
	var found []model.Checkpoint
	listed := map[string]bool{}
	for _, ref := range refs {
		made, isWork := strings.CutPrefix(ref.Name, refPrefix(name, workRef))
		if !isWork || listed[ref.ID] {
			continue
		}
		entry, isKnown := known[ref.ID]
		if !isKnown {
			var nanoseconds int64
			_, _ = fmt.Sscanf(made, "%d", &nanoseconds)
			entry.Commit, entry.At = ref.ID, time.Unix(0, nanoseconds)
		}
		found, listed[ref.ID] = append(found, entry), true
	}
	slices.SortStableFunc(found, func(a, b model.Checkpoint) int { return a.At.Compare(b.At) })
	return found, err
}

// addToHistory may fail without harm: the checkpoint is then listed with no summary, and never thinned out.
func (s *saver) addToHistory(entries []model.Checkpoint) {
	history, err := store.History(s.name).Get(s.services.Store)
	if err == nil {
		err = store.History(s.name).Set(s.services.Store, append(history, entries...))
	}
	if err != nil {
		s.services.Log.Warn("cannot add to the list of checkpoints", "session", s.name, "error", err)
	}
}

// keepNewest checkpoints are never thinned out.
const keepNewest = 20

// thinned returns what stays of a history: the newest, then the first of each five minutes for an hour,
// of each hour for a day, and of each day. Ages count from the newest, so an idle session loses nothing.
func thinned(history []model.Checkpoint, pinned []string) (kept []model.Checkpoint) {
	for i, entry := range history {
		period := 24 * time.Hour
		switch age := history[len(history)-1].At.Sub(entry.At); {
		case age < time.Hour:
			period = 5 * time.Minute
		case age < 24*time.Hour:
			period = time.Hour
		}
		first := i == 0 || history[i-1].At.Before(entry.At.Truncate(period))
		if first || i >= len(history)-keepNewest || slices.Contains(pinned, entry.Commit) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// thin deletes old checkpoints, earlier conversations, and the refs that carried large files. No such push may be under way.
func (s *saver) thin(ctx context.Context) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	repo, err := s.repository(ctx)
	if err != nil {
		return err
	}
	offer, err := repo.AsOwner().RefsUnder(ctx, gateway.CheckpointPrefix(s.name))
	if err != nil {
		return err
	}
	history, err := store.History(s.name).Get(s.services.Store)
	if err != nil {
		return err
	}
	pinned := s.record().Irreplaceable()
	kept := thinned(history, pinned)
	lists := func(entries []model.Checkpoint, commit string) bool {
		return slices.ContainsFunc(entries, func(entry model.Checkpoint) bool { return entry.Commit == commit })
	}
	old := slices.DeleteFunc(offer.Refs, func(ref gitwire.Ref) bool {
		if strings.HasPrefix(ref.Name, refPrefix(s.name, workRef)) {
			return lists(kept, ref.ID) || !lists(history, ref.ID)
		}
		return slices.Contains(pinned, ref.ID) || lfs.CarriedBy(ref.Name) != ""
	})
	if len(old) == 0 {
		return nil
	}
	if err := repo.AsOwner().Delete(ctx, old); err != nil {
		return err
	}
	return store.History(s.name).Set(s.services.Store, kept)
}
