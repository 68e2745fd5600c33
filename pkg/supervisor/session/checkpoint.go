package session

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

const (
	checkpointInterval = 15 * time.Second
	// largeRetry is the wait after a push of large files has failed. Each try counts against the cap on checkpoints.
	largeRetry = 5 * time.Minute
)

// saveOptions are the fields of a guestapi.SaveRequest that differ from one occasion to the next.
type saveOptions struct{ urgent, tidy bool }

func (s *live) checkpointRegularly() {
	patience := firstPatience
	// largeIdle has a value while no large files are being pushed.
	largeIdle := make(chan struct{}, 1)
	largeIdle <- struct{}{}
	for ticks := time.Tick(checkpointInterval); ; {
		select {
		case <-ticks:
		case <-s.working.Done():
			return
		}
		began, before, idle := time.Now(), s.snapshot().Checkpoint.Commit, len(largeIdle) > 0
		reply, err := s.checkpoint(s.working, patience, saveOptions{tidy: idle})
		patience = nextPatience(time.Since(began))
		if err != nil && s.working.Err() == nil {
			s.noteFailure(err)
		}
		if err != nil || !idle {
			continue
		}
		if reply.Commit != before {
			if err := within(s.working, firstPatience, s.thin); err != nil && s.working.Err() == nil {
				s.Log.Warn("cannot thin out the checkpoints", "session", s.name, "error", err)
			}
		}
		if reply.Waiting > 0 {
			<-largeIdle
			go func() {
				defer func() { largeIdle <- struct{}{} }()
				if err := within(s.working, saveTimeout, func(ctx context.Context) error { return s.saveLarge(ctx, false) }); err != nil && s.working.Err() == nil {
					s.Log.Warn("cannot save the large files", "session", s.name, "error", bounded(err))
					pause(s.working, largeRetry)
				}
			}()
		}
	}
}

// checkpoint saves a running session.
func (s *live) checkpoint(ctx context.Context, limit time.Duration, options saveOptions) (reply guestapi.SaveReply, err error) {
	err = within(ctx, limit, func(ctx context.Context) (err error) {
		reply, err = s.save(ctx, guestapi.Checkpoint, options)
		return err
	})
	return reply, err
}

// saveAll ends the sandbox's processes, and fails unless the forge then has everything. The small files are saved first.
func (s *live) saveAll(ctx context.Context) error {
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
func (s *live) saveLarge(ctx context.Context, urgent bool) error {
	record := s.snapshot()
	request := guestapi.SaveRequest{
		Dir: record.Dir, Ref: s.newRef(largeRef), InForge: []string{record.Commit}, Extras: record.Extras, Previous: record.Checkpoint,
		Crashed: record.BeforeCrash != nil, Urgent: urgent, Large: true,
	}
	_, err := call(ctx, s, guestapi.Checkpoint, request, wire.Exchange{})
	return err
}

// save has the guest push a checkpoint, and records it once the forge itself is seen to hold it.
func (s *live) save(ctx context.Context, op wire.Op[guestapi.SaveRequest, guestapi.SaveReply], options saveOptions) (reply guestapi.SaveReply, err error) {
	if err := s.lockSaving(ctx); err != nil {
		return reply, err
	}
	defer s.saving.Unlock()
	repo, err := s.repository(ctx)
	if err != nil {
		return reply, err
	}
	refs, err := repo.AsOwner().RefsUnder(ctx, gitwire.BranchPrefix)
	if err != nil {
		return reply, err
	}
	record, began := s.snapshot(), time.Now()
	request := guestapi.SaveRequest{
		Dir: record.Dir, Ref: s.newRef(workRef), InForge: append([]string{record.Commit}, refs.IDs()...), Extras: record.Extras,
		Previous: record.Checkpoint, Dropped: record.Dropped, Crashed: record.BeforeCrash != nil, Urgent: options.urgent, Tidy: options.tidy,
	}
	if reply, err = call(ctx, s, op, request, wire.Exchange{}); err != nil {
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
	if changed || reply.Saved != record.Checkpoint || !slices.Equal(pushed, record.Pushed) || record.SaveError != reply.Warning {
		err = s.update(func(record *model.Session) {
			record.Checkpoint, record.Dropped, record.Pushed, record.SaveError = reply.Saved, reply.Dropped, pushed, reply.Warning
		})
	}
	if changed {
		s.Saved(ctx, s.name)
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

func (s *live) noteFailure(failure error) {
	if text := bounded(failure); text != s.snapshot().SaveError {
		s.Log.Warn("a checkpoint failed", "session", s.name, "error", text)
		_ = s.update(func(record *model.Session) { record.SaveError = text })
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
