package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"forge/pkg/model"
)

const (
	saveTimeout = 15 * time.Minute
	// stopGrace is a little longer than the guest gives the agent after SIGTERM.
	stopGrace = 3 * time.Second
)

var errVolumeGone = errors.New("its volume was removed from the engine, so only the last checkpoint remains")

// podGone is errVolumeGone in a cluster's words.
type podGone struct{}

func (podGone) Error() string {
	return "its pod was evicted or deleted, so only the last checkpoint remains. `forge resume` goes on from there"
}
func (podGone) Unwrap() error { return errVolumeGone }

// finish saves the work, records how the session ended, and removes the sandbox. A volume with unsaved work stays.
func (s *live) finish(state model.State, code *int) {
	s.stop()
	s.forgetKey()
	ctx, cancel := context.WithTimeout(s.open, saveTimeout)
	defer cancel()
	limit := saveTimeout
	if record := s.snapshot(); state == model.Stopped && record.State == model.Running && overdue(record) {
		limit = firstPatience // The volume stays, and a second stop gets the whole time.
	}
	err := within(ctx, limit, func(ctx context.Context) error {
		died := state == model.Lost
		if state == model.Exited {
			err := s.saveAll(ctx)
			if err == nil {
				return nil
			}
			died = errors.Is(err, errNoTunnel)
		}
		s.noteCrash(ctx, died)
		return s.rescue(ctx)
	})
	s.noteEnd(state, code)
	if err := s.update(func(record *model.Session) {
		record.State, record.ExitCode, record.EndedAt = state, code, cmp.Or(record.EndedAt, time.Now())
		record.Workspace, record.SaveError = workspaceAfter(record.Workspace, err)
	}); err != nil {
		s.Log.Error("cannot record the end of a session", "session", s.name, "error", err)
	}
	s.announceEnd()
	defer s.postReceipts(ctx)
	if err == nil || errors.Is(err, errVolumeGone) {
		err = s.discard(ctx)
	}
	if err != nil {
		s.Log.Error("the session's volume is kept", "session", s.name, "error", bounded(err))
		s.leftover = cmp.Or(s.sandboxes.Remove(s.open, containerName(s.name)), s.leftover)
	}
}

func workspaceAfter(before model.Workspace, saveErr error) (model.Workspace, string) {
	switch {
	case saveErr == nil:
		return model.WorkspaceSaved, ""
	case errors.Is(saveErr, errVolumeGone) && before == model.WorkspaceSaved:
		return model.WorkspaceRemoved, ""
	case errors.Is(saveErr, errVolumeGone):
		return model.WorkspaceRemoved, saveErr.Error()
	case before == model.WorkspaceSaved:
		return model.WorkspaceSaved, ""
	}
	return model.WorkspaceUnsaved, bounded(saveErr)
}

// bounded cuts an error that may hold a sandbox's own words.
func bounded(err error) string { return fmt.Sprintf("%.500s", err) }

func (s *live) discard(ctx context.Context) error {
	if s.snapshot().Workspace == model.WorkspaceSaved {
		if err := s.saveConversation(ctx); err != nil {
			return err
		}
	}
	s.disconnect()
	return s.removeWorkspace(ctx)
}

// removeWorkspace writes the record first. A removal that is cut short leaves some of the files, which must not pass for the newest work.
func (s *live) removeWorkspace(ctx context.Context) error {
	if err := s.update(func(record *model.Session) { record.Workspace = model.WorkspaceRemoved }); err != nil {
		return err
	}
	return s.discardSandbox(ctx)
}

// rescue saves from a fresh container on the same volume, where no process of the agent's is left to interfere.
func (s *live) rescue(ctx context.Context) error {
	name := containerName(s.name)
	s.disconnect()
	if err := errors.Join(s.sandboxes.Stop(ctx, name, stopGrace), s.sandboxes.Remove(ctx, name)); err != nil {
		return err
	}
	if exists, err := s.sandboxes.HasVolume(ctx, name); !exists && s.Cluster != nil {
		return cmp.Or[error](err, podGone{})
	} else if !exists {
		return cmp.Or(err, errVolumeGone)
	}
	if err := s.runRescuer(ctx); err != nil {
		return err
	}
	s.openDoor()
	if s.snapshot().Workspace == model.WorkspaceSaved {
		return nil // Only the conversation is owed. A crash since the save may have damaged the files.
	}
	err := s.saveAll(ctx)
	if err != nil && ctx.Err() == nil {
		// The forge may have been dying during the first try.
		time.Sleep(time.Second)
		err = s.saveAll(ctx)
	}
	return err
}

// noteCrash keeps the last checkpoint of a sandbox that died by itself. After a power cut, the files that it left can be empty.
// A stop can come upon one that is dead, so the engine is asked unless died says so already.
func (s *live) noteCrash(ctx context.Context, died bool) {
	record := s.snapshot()
	if record.State != model.Running || record.BeforeCrash != nil {
		return
	}
	if !died {
		if found, err := s.sandboxes.Inspect(ctx, containerName(s.name)); err != nil || found.Running {
			return
		}
	}
	// The new checkpoint is stored with it, if not before.
	s.remember(func(held *model.Session) { held.BeforeCrash = &record.Checkpoint })
}

// retrySave rescues an ended session whose volume was kept.
func (m *Manager) retrySave(ctx context.Context, name string) error {
	s, err := m.holdEnded(ctx, name)
	if err != nil {
		return err
	}
	defer s.release()
	if record := s.snapshot(); m.keptElsewhere(record) && m.Answers(ctx, record.Engine) {
		return errElsewhere(record)
	} else if record.Workspace != model.WorkspaceRemoved {
		s.finish(record.State, record.ExitCode)
	}
	return nil
}
