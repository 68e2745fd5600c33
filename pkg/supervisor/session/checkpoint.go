package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
)

const (
	checkpointInterval = 15 * time.Second
	// largeRetry is the wait after a push of large files has failed. Each try counts against the cap on checkpoints.
	largeRetry = 5 * time.Minute
)

// saveOptions are the fields of a guestapi.SaveRequest that differ from one occasion to the next.
type saveOptions struct{ urgent, tidy bool }

// saver has a session's guest make checkpoints, and records each once the forge is seen to hold it.
type saver struct {
	name     string
	services *Services
	box      *sandbox.Box
	// turn keeps checkpoints in order.
	turn       *semaphore.Weighted
	record     func() model.Session
	update     func(func(*model.Session)) error
	repository func(context.Context) (*gitea.Repository, error)
}

// saveRegularly makes checkpoints until ctx ends.
func (s *saver) saveRegularly(ctx context.Context) {
	var pushingLarge sync.WaitGroup
	defer pushingLarge.Wait()
	var largeUnderWay atomic.Bool
	limit := shortSaveTimeout
	for ticks := time.Tick(checkpointInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		began, before, idle := time.Now(), s.record().Checkpoint.Commit, !largeUnderWay.Load()
		reply, err := s.checkpoint(ctx, limit, saveOptions{tidy: idle})
		limit = nextSaveTimeout(time.Since(began))
		if err != nil && ctx.Err() == nil {
			s.noteFailure(err)
		}
		if err != nil || !idle {
			continue
		}
		if reply.Commit != before {
			if err := within(ctx, shortSaveTimeout, s.thin); err != nil && ctx.Err() == nil {
				s.services.Log.Warn("cannot thin out the checkpoints", "session", s.name, "error", err)
			}
		}
		if reply.Waiting > 0 {
			largeUnderWay.Store(true)
			pushingLarge.Go(func() {
				defer largeUnderWay.Store(false)
				err := within(ctx, saveTimeout, func(ctx context.Context) error { return s.saveLarge(ctx, false) })
				if err != nil && ctx.Err() == nil {
					s.services.Log.Warn("cannot save the large files", "session", s.name, "error", bounded(err))
					sleep.For(ctx, largeRetry)
				}
			})
		}
	}
}

// checkpoint saves a running session.
func (s *saver) checkpoint(ctx context.Context, limit time.Duration, options saveOptions) (reply guestapi.SaveReply, err error) {
	err = within(ctx, limit, func(ctx context.Context) (err error) {
		reply, err = s.save(ctx, guestapi.Checkpoint, options)
		return err
	})
	return reply, err
}

// saveAll ends the sandbox's processes, and fails unless the forge then has everything. The small files are saved first.
func (s *saver) saveAll(ctx context.Context) error {
	for waiting := math.MaxInt; ; {
		reply, err := s.save(ctx, guestapi.Save, saveOptions{urgent: true})
		switch {
		case err != nil:
			return err
		case reply.Waiting <= 0 && reply.Warning != "":
			return errors.New(reply.Warning)
		case reply.Waiting <= 0:
			return nil
		case reply.Waiting >= waiting:
			return errors.New("a large file cannot be saved: " + reply.Note)
		}
		waiting = reply.Waiting
		if err := s.saveLarge(ctx, true); err != nil {
			return fmt.Errorf("%s: %w", reply.Note, err)
		}
	}
}

// saveLarge has the guest push large files ahead of the checkpoint that will name them. Checkpoints go on meanwhile.
func (s *saver) saveLarge(ctx context.Context, urgent bool) error {
	record := s.record()
	request := guestapi.SaveRequest{
		Dir: record.Dir, Ref: newRef(s.name, largeRef), InForge: []string{record.Commit}, Extras: record.Extras, Previous: record.Checkpoint,
		Crashed: record.BeforeCrash != nil, Urgent: urgent, Large: true,
	}
	_, err := sandbox.Call(ctx, s.box, guestapi.Checkpoint, request, wire.Exchange{})
	return err
}

// save has the guest push a checkpoint, and records it once the forge itself is seen to hold it.
func (s *saver) save(ctx context.Context, op wire.Op[guestapi.SaveRequest, guestapi.SaveReply], options saveOptions) (reply guestapi.SaveReply, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return reply, err
	}
	defer s.turn.Release(1)
	repo, err := s.repository(ctx)
	if err != nil {
		return reply, err
	}
	refs, err := repo.AsOwner().RefsUnder(ctx, gitwire.BranchPrefix)
	if err != nil {
		return reply, err
	}
	record, began := s.record(), time.Now()
	users := slices.Sorted(maps.Values(record.UserTips))
	request := guestapi.SaveRequest{
		Dir: record.Dir, Ref: newRef(s.name, workRef), Extras: record.Extras,
		InForge: slices.Concat([]string{record.Commit}, users, refs.IDs()), Users: users,
		Previous: record.Checkpoint, Dropped: record.Dropped, Crashed: record.BeforeCrash != nil, Urgent: options.urgent, Tidy: options.tidy,
	}
	if reply, err = sandbox.Call(ctx, s.box, op, request, wire.Exchange{}); err != nil {
		return reply, err
	}
	if reply, err = sanitized(reply); err != nil {
		return reply, err
	}
	added := newCheckpoints(record, reply, began)
	if len(added) > 0 {
		var commits []string
		for _, checkpoint := range added {
			commits = append(commits, checkpoint.Commit)
		}
		if err := verify(ctx, repo, s.name, commits...); err != nil {
			return reply, err
		}
		s.addToHistory(added)
	}
	pushed, err := pushedBranches(repo, s.name, refs)
	if err != nil {
		return reply, err
	}
	changed := reply.Commit != record.Checkpoint.Commit || !slices.Equal(reply.Dropped, record.Dropped)
	sameLists := slices.Equal(pushed, record.Pushed) && slices.Equal(reply.Ignored, record.Ignored)
	if changed || reply.Saved != record.Checkpoint || !sameLists || record.SaveError != reply.Warning {
		err = s.update(func(record *model.Session) {
			record.Checkpoint, record.Dropped, record.Pushed = reply.Saved, reply.Dropped, pushed
			record.SaveError, record.Overdue, record.Ignored = reply.Warning, false, reply.Ignored
		})
	}
	if changed {
		s.services.Saved(ctx, s.name)
	}
	return reply, err
}

// sanitized bounds a reply, which is as untrusted as the agent.
func sanitized(reply guestapi.SaveReply) (guestapi.SaveReply, error) {
	if (reply.Head != "" && !gitwire.IsID(reply.Head)) || len(reply.Dropped) > model.MaxDropped {
		return reply, errors.New("the sandbox's account of its work makes no sense")
	}
	if !gitwire.ValidRef(gitwire.BranchPrefix + reply.Branch) {
		reply.Branch = ""
	}
	texts := []*string{&reply.Digest, &reply.Warning, &reply.Note, &reply.About, &reply.Operation}
	for i := range reply.Dropped {
		texts = append(texts, &reply.Dropped[i].What)
	}
	reply.Ignored = reply.Ignored[:min(len(reply.Ignored), model.MaxIgnored)]
	for i := range reply.Ignored {
		texts = append(texts, &reply.Ignored[i])
	}
	for _, text := range texts {
		*text = fmt.Sprintf("%.500s", *text)
	}
	return reply, nil
}

// newCheckpoints returns those that reply names and record does not, oldest first.
func newCheckpoints(record model.Session, reply guestapi.SaveReply, at time.Time) (added []model.Checkpoint) {
	known := append(record.Irreplaceable(), reply.Commit)
	for _, dropped := range reply.Dropped {
		if dropped.Commit == "" || !slices.Contains(known, dropped.Commit) {
			added = append(added, model.Checkpoint{Saved: model.Saved{Commit: dropped.Commit}, At: at})
		}
	}
	if reply.Commit != "" && reply.Commit != record.Checkpoint.Commit {
		added = append(added, model.Checkpoint{Saved: reply.Saved, At: at.Add(time.Nanosecond), About: reply.About})
	}
	return added
}

func verify(ctx context.Context, repo *gitea.Repository, session string, commits ...string) error {
	refs, err := repo.AsOwner().RefsUnder(ctx, gateway.CheckpointPrefix(session))
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if !slices.Contains(refs.IDs(), commit) {
			return errors.New("the checkpoint did not arrive in the forge")
		}
	}
	return nil
}

func (s *saver) noteFailure(failure error) {
	if text := bounded(failure); text != s.record().SaveError {
		s.services.Log.Warn("a checkpoint failed", "session", s.name, "error", text)
		_ = s.update(func(record *model.Session) {
			// The last save may have come meanwhile.
			if record.State == model.Running {
				setSaveError(record, failure)
			}
		})
	}
}

func pushedBranches(repo *gitea.Repository, session string, refs gitwire.Advertisement) ([]string, error) {
	claimed, err := repo.Branches(session)
	var pushed []string
	for _, branch := range claimed {
		if refs.ID(gitwire.BranchPrefix+branch.Name) != gitwire.ZeroID {
			pushed = append(pushed, branch.Name)
		}
	}
	return pushed, err
}
