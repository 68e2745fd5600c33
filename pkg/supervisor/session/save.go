package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
)

// save is the work of saving.
func (o *owner) save() error {
	record, limit := o.record(), saveTimeout
	if record.Ending != nil && record.Ending.State == model.Stopped && record.Overdue {
		limit = shortSaveTimeout // The volume stays, and a second stop gets the whole time.
	}
	// Without an ending, this is another try at saving.
	if record.Ending != nil {
		defer o.noteEnd(record)
	}
	return within(o.open, limit, func(ctx context.Context) error {
		if record.Ending == nil {
			return o.rescue(ctx)
		}
		died := record.Ending.State == model.Lost
		if record.Ending.State == model.Exited && o.box.Tunnel() != nil {
			err := o.saver.saveAll(ctx)
			if err == nil {
				return nil
			}
			died = errors.Is(err, sandbox.ErrNoTunnel)
		}
		o.noteCrash(ctx, died)
		return o.rescue(ctx)
	})
}

// rescue saves from a fresh container on the same volume, where no process of the agent's is left to interfere.
func (o *owner) rescue(ctx context.Context) error {
	record := o.record()
	if err := o.box.Replace(ctx, boxOptions(record.Spec, record.Image)); err != nil {
		return err
	}
	if o.gateway.Load() == nil {
		o.buildDoors(model.Secrets{})
	}
	o.serveDoors()
	if record.Workspace == model.WorkspaceSaved {
		return nil // Only the conversation is owed. A crash since the save may have damaged the files.
	}
	err := o.saver.saveAll(ctx)
	// The forge may have been dying during the first try.
	if err != nil && sleep.For(ctx, time.Second) {
		err = o.saver.saveAll(ctx)
	}
	return err
}

// noteCrash keeps the last checkpoint of a box that died by itself. After a power cut, the files that it left can be empty.
// A stop can come upon one that is dead, so the engine is asked unless died says so already.
func (o *owner) noteCrash(ctx context.Context, died bool) {
	if o.record().BeforeCrash != nil {
		return
	}
	if !died {
		if alive, err := o.box.Running(ctx); err != nil || alive {
			return
		}
	}
	// The new checkpoint is stored with it, if not before.
	o.remember(func(record *model.Session) { record.BeforeCrash = new(record.Checkpoint) })
}

func (o *owner) noteEnd(record model.Session) {
	if doors := o.gateway.Load(); doors != nil {
		doors.FinishRecord()
	}
	actor, reason := model.ByForge, string(record.Ending.State)
	if code := record.Ending.ExitCode; code != nil {
		reason += fmt.Sprintf(" with %d", *code)
	} else if record.Ending.State == model.Stopped && record.Limit == "" {
		actor = model.ByUser
	}
	o.note(actor, model.EventSession, model.Allow, record.Agent, reason)
	_ = o.services.Audit.Flush()
}

// saveConversation is the work of savingConversation. Only this session is offered what it puts in the forge.
func (o *owner) saveConversation() error {
	paths := o.record().StatePaths
	if len(paths) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(o.open, saveTimeout)
	defer cancel()
	request := guestapi.StateRequest{Home: guestapi.Home, Paths: paths, Ref: newRef(o.name, stateRef)}
	commit, err := sandbox.Call(ctx, o.box, guestapi.SaveState, request, wire.Exchange{})
	if err != nil || commit == "" {
		return err
	}
	repo, err := o.repository(ctx)
	if err != nil {
		return err
	}
	if err := verify(ctx, repo, o.name, commit); err != nil {
		return err
	}
	defer o.services.Saved(ctx, o.name)
	return o.update(func(record *model.Session) { record.Conversation = commit })
}

// saveAgain saves an ended session whose volume was kept.
func (m *Manager) saveAgain(ctx context.Context, name string) error {
	record, err := m.services.Store.Session(name)
	if err != nil {
		return err
	}
	if m.keptElsewhere(record) && m.services.Answers(ctx, record.Engine) {
		return errElsewhere(record)
	}
	o, err := m.ownEnded(ctx, name, nil, func(record model.Session) (step, error) {
		if record.Workspace == model.WorkspaceRemoved {
			return step{phase: released}, nil
		}
		return step{phase: saving, record: record}, nil
	})
	if o == nil {
		return err
	}
	return o.awaitRemoval(ctx)
}

const (
	saveTimeout = 15 * time.Minute
	// shortSaveTimeout is what a regular checkpoint gets until one is seen to need more.
	shortSaveTimeout = 30 * time.Second
	// askedSaveTimeout is for a checkpoint that a command waits for.
	askedSaveTimeout = 2 * time.Minute
)

var errOverdue = errors.New("saving did not finish")

// within runs save, and explains a failure that the limit caused.
func within(ctx context.Context, limit time.Duration, save func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := save(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w in %v: the work is very large, or git hangs in the sandbox, as on a filter that blocks", errOverdue, limit.Round(time.Second))
	}
	return err
}

// nextSaveTimeout doubles after a miss, so that a large save gets through in the end, and shrinks as saves get quick again.
func nextSaveTimeout(took time.Duration) time.Duration {
	return min(max(2*took, shortSaveTimeout), saveTimeout)
}
