package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/problem"
)

const (
	// maxWanted is how many missing grants a session's summary suggests.
	maxWanted = 8
	// guestTimeout bounds the guest's part in a new grant.
	guestTimeout = 5 * time.Second
)

func setPolicy(session *model.Session, policy grant.Policy) {
	session.Egress, session.Wanted = policy, slices.DeleteFunc(slices.Clone(session.Wanted), policy.Has)
	for _, granted := range policy.Grants {
		session.Grants = withOnce(session.Grants, granted.String())
	}
	if policy.Approval == grant.Auto {
		session.Grants = withOnce(session.Grants, "every public host")
	}
}

func (o *owner) noteGrants(verdict string, grants []grant.Grant, how string) {
	for _, granted := range grants {
		o.note(model.ByUser, model.EventGrant, verdict, granted.String(), how)
	}
}

func (o *owner) noteWanted(wanted grant.Grant) {
	if known := o.record().Wanted; len(known) >= maxWanted || slices.Contains(known, wanted) {
		return
	}
	if err := o.update(func(record *model.Session) { record.Wanted = grant.Add(record.Wanted, wanted) }); err != nil {
		o.services.Log.Error("cannot note a refusal", "session", o.name, "error", err)
	}
}

// Allow changes what a running session may reach, at once.
func (m *Manager) Allow(ctx context.Context, caller Caller, name string, change api.AllowRequest) error {
	o, err := m.running(ctx, name)
	if err != nil {
		return err
	}
	if !change.Deny {
		o.granting.Lock()
		defer o.granting.Unlock()
	}
	var keys model.Secrets
	if err := o.do(func() (err error) {
		keys, err = o.changePolicy(change)
		return err
	}); err != nil {
		return err
	}
	o.activity.Answered()
	// A held request may need the guest to be ready. But an agent that stalls the guest must not delay a denial.
	if !change.Deny {
		ctx, cancel := context.WithTimeout(ctx, guestTimeout)
		defer cancel()
		if err := tellGuest(ctx, o.box, caller, o.record().Spec, keys); err != nil {
			caller.Notice("the grant holds, but the sandbox may not be set up for it: " + bounded(err))
		}
	}
	// Another change may have come meanwhile, so the door gets the newest.
	_ = o.do(func() error {
		if door := o.gateway.Load().Egress; door != nil {
			door.Update(o.record().Egress, o.sources)
		}
		o.notify()
		return nil
	})
	return nil
}

// changePolicy stores a change, and returns the keys that go with it. It runs on the owner's goroutine.
func (o *owner) changePolicy(change api.AllowRequest) (model.Secrets, error) {
	// There are no keys once the run ends, and none must be written then.
	keys, err := o.services.Keys.Read(o.name)
	if err != nil {
		return keys, problem.Wrap(err, "session "+o.name+" is ending", "Give the grant to `forge resume "+o.name+"`, with --allow.")
	}
	policy, verdict := o.record().Egress.Allowing(change.Grants...), model.Allow
	if change.Deny {
		policy, verdict = o.record().Egress.Denying(change.Grants...), model.Deny
	}
	if len(policy.Grants) > grant.Max || len(policy.Denied) > grant.Max {
		return keys, problem.New(fmt.Sprintf("a session has at most %d grants, and as many denials", grant.Max),
			"Name a whole domain, as in *.example.com.")
	}
	sources := model.Registries{}
	maps.Copy(sources, keys.Sources)
	maps.Copy(sources, change.Sources)
	maps.DeleteFunc(sources, func(door grant.Kind, _ model.Registry) bool { return !policy.Opens(door) })
	keys.Sources = sources
	if err := o.services.Keys.Write(o.name, keys); err != nil {
		return keys, err
	}
	if err := o.apply(func(record *model.Session) { setPolicy(record, policy) }); err != nil {
		return keys, err
	}
	o.sources = sources
	o.noteGrants(verdict, change.Grants, "forge allow")
	return keys, nil
}

// Wants returns what a session is asking for, or false once it no longer runs.
func (m *Manager) Wants(name string) (api.Wants, bool) {
	o := m.lookup(name)
	if o == nil || o.working.Err() != nil {
		return api.Wants{}, false
	}
	wants := api.Wants{Refused: o.record().Wanted}
	if doors := o.gateway.Load(); doors != nil && doors.Egress != nil {
		wants.Held = doors.Egress.Questions()
	}
	return wants, true
}
