package session

import (
	"context"
	"errors"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
)

// syncTimeout bounds the guest's fetch of the user's newer commits.
const syncTimeout = 10 * time.Minute

// Sync brings a session's base, default branch and tags up to date. One that does not run gets them when it next does.
func (m *Manager) Sync(ctx context.Context, caller Caller, request api.SyncRequest) (synced api.Synced, err error) {
	name, stuck := request.Session, failIfStuck
	if request.ForPull {
		stuck = caller.tellIfStuck
	}
	synced.Session = name
	// A start or a resume may have read the refs already.
	o := m.lookup(name)
	if o != nil {
		if err := o.reach(ctx, running); err != nil {
			return synced, err
		}
	}
	record, err := m.current(name)
	if err != nil {
		return synced, err
	}
	repo, err := m.services.repositoryOf(ctx, record)
	if err != nil {
		return synced, err
	}
	if err := m.Bases.update(ctx, caller, repo, workplaceOf(record).from, stuck); err != nil {
		return synced, err
	}
	if o != nil && o.working.Err() == nil {
		if synced, err = o.sync(ctx, repo); err == nil || o.working.Err() == nil {
			return synced, err
		}
	}
	refs, err := m.services.userRefs(ctx, repo, workplaceOf(record), nil)
	return api.Synced{Session: name, Moved: moved(refs)}, err
}

// sync takes the turn of a checkpoint, which must not see half of the change.
func (o *owner) sync(ctx context.Context, repo *gitea.Repository) (api.Synced, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.working, cancel)()
	if err := o.saver.turn.Acquire(ctx, 1); err != nil {
		return api.Synced{}, err
	}
	defer o.saver.turn.Release(1)
	refs, err := o.services.userRefs(ctx, repo, workplaceOf(o.record()), nil)
	if err == nil {
		err = o.giveRefs(ctx, refs)
	}
	if err != nil {
		return api.Synced{}, err
	}
	synced := api.Synced{Session: o.name, Running: true, Moved: moved(refs)}
	// A plain program would take the message for a command.
	if news := newsOf(refs); news != "" && o.record().Intake == model.AsPrompt {
		if err := o.tell(news); err != nil {
			return synced, err
		}
		synced.Told = true
	}
	return synced, o.update(func(record *model.Session) { record.UserTips = userTipsOf(refs) })
}

func (o *owner) giveRefs(ctx context.Context, refs guestapi.UserRefs) error {
	return within(ctx, syncTimeout, func(ctx context.Context) error {
		_, err := sandbox.Call(ctx, o.box, guestapi.UpdateRefs, guestapi.RefsRequest{Dir: o.record().Dir, Refs: refs}, wire.Exchange{})
		return err
	})
}

// locate returns where a run that is being prepared works, with the user's refs for it.
func (o *owner) locate(ctx context.Context) (*gitea.Repository, workplace, error) {
	at := workplaceOf(o.record())
	repo, err := o.repository(ctx)
	if err != nil {
		return nil, at, err
	}
	if o.now.Load().resumed == nil {
		at.userTips = nil
	}
	if at.refs, err = o.services.userRefs(ctx, repo, at, o.start.imported); err != nil {
		return nil, at, err
	}
	if saved := o.record().Checkpoint; saved.Commit == "" && saved.Head != "" && len(moved(at.refs)) > 0 {
		// The agent may stand on a commit of a branch that the user has rewritten since.
		at.wants = []string{saved.Head}
	}
	o.start.refs = at.refs
	o.remember(func(record *model.Session) { record.UserTips = userTipsOf(at.refs) })
	for _, branch := range moved(at.refs) {
		o.start.caller.Notice(branch.Name + " " + branch.Change() + ", and the sandbox has that as origin/" + branch.Name)
	}
	return repo, at, nil
}

// catchUp moves the user's refs in a workspace that has a past. Its repository may be damaged, and must still be reachable.
func (o *owner) catchUp(ctx context.Context, refs guestapi.UserRefs) error {
	err := o.giveRefs(ctx, refs)
	if err == nil || ctx.Err() != nil || errors.Is(err, sandbox.ErrNoTunnel) {
		return err
	}
	o.start.caller.Notice(bounded(err))
	o.start.refs = guestapi.UserRefs{}
	o.remember(func(record *model.Session) { record.UserTips = o.now.Load().resumed.UserTips })
	return nil
}
