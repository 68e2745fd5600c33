package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/ui"
)

// takeTimeout bounds the guest's fetch and merge.
const takeTimeout = 2 * time.Minute

// HandOver has push move a session's branch in the forge. The checkout follows at once if the session runs, and else at its next run.
func (m *Manager) HandOver(ctx context.Context, caller Caller, branch model.Branch, request api.HandOverRequest, push func() error) error {
	// The note comes first, so that no crash leaves commits which the agent is never told of.
	var before []model.Incoming
	err := m.services.Store.ChangeIncoming(branch.Session, func(list []model.Incoming) []model.Incoming {
		before = slices.Clone(list)
		next := model.Incoming{Branch: branch.Name, Tip: request.New, Earlier: []string{request.Old}}
		if at := slices.IndexFunc(list, func(in model.Incoming) bool { return in.Branch == branch.Name }); at >= 0 {
			next.Earlier = append(next.Earlier, list[at].Earlier...)
			list = slices.Delete(list, at, at+1)
		}
		return append(list, next)
	})
	if err != nil {
		return err
	}
	if err := push(); err != nil {
		return errors.Join(err, m.services.Store.ChangeIncoming(branch.Session, func([]model.Incoming) []model.Incoming { return before }))
	}
	// A checkpoint must not see half of the change.
	if o := m.lookup(branch.Session); o != nil && o.reach(ctx, running) == nil && o.saver.turn.Acquire(o.working, 1) == nil {
		defer o.saver.turn.Release(1)
		o.takeIncoming(o.working, caller)
	}
	return nil
}

// takeIncoming has the checkout follow its branches, and tells the agent. What fails is tried again at the next run.
func (o *owner) takeIncoming(ctx context.Context, caller Caller) {
	list, err := store.Incoming(o.name).Get(o.services.Store)
	for _, in := range list {
		err = errors.Join(err, o.take(ctx, caller, in))
	}
	if err != nil {
		caller.Notice("the checkout of " + o.name + " has not taken the PR's new commits, and `git pull` there gets them: " + bounded(err))
	}
}

func (o *owner) take(ctx context.Context, caller Caller, in model.Incoming) error {
	ctx, cancel := context.WithTimeout(ctx, takeTimeout)
	defer cancel()
	reply, err := sandbox.Call(ctx, o.box, guestapi.Take, guestapi.TakeRequest{Dir: o.record().Dir, Incoming: in}, wire.Exchange{})
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Commits were added to the branch %s, up to %.10s. ", in.Branch, in.Tip)
	if reply.Command != "" {
		caller.Notice("the work in " + o.name + " is in the way of the PR's new commits, so the agent has to join the two")
		return o.tell(fmt.Sprintf("%sYour work is in their way. Commit it on that branch, run `%.300s`, and keep both sides' changes.",
			text, ui.Line(reply.Command)))
	}
	if err := o.tell(text + "Your checkout has them. Go on from there, and keep them."); err != nil {
		return err
	}
	return o.services.Store.ChangeIncoming(o.name, func(list []model.Incoming) []model.Incoming {
		return slices.DeleteFunc(list, func(other model.Incoming) bool { return other.Tip == in.Tip })
	})
}

func (o *owner) tell(text string) error {
	if o.record().Intake != model.AsPrompt {
		return nil
	}
	return o.mail.add(text, true)
}
