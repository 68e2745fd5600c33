package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/config/outbound"
	"forge/pkg/gateway"
	"forge/pkg/gateway/egress"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/problem"
)

const (
	// maxWanted is how many missing grants a session's summary suggests.
	maxWanted     = 8
	imagePatience = time.Minute
	guestPatience = 5 * time.Second
)

// describeEgress notes what a run may reach.
func describeEgress(session *model.Session, p plan) {
	if p.Anthropic != nil {
		session.Grants = withOnce(session.Grants, p.Anthropic.URL)
	}
	session.Wanted = nil
	setPolicy(session, p.Egress)
}

func setPolicy(session *model.Session, policy grant.Policy) {
	session.Egress, session.Wanted = policy, slices.DeleteFunc(slices.Clone(session.Wanted), policy.Has)
	for _, granted := range policy.Grants {
		session.Grants = withOnce(session.Grants, granted.String())
	}
	if policy.Approval == grant.Auto {
		session.Grants = withOnce(session.Grants, "every public host")
	}
}

// admit opens the door for a new run.
func (s *live) admit(ctx context.Context, caller Caller, p plan) (err error) {
	keys := p.Secrets
	if keys.Authority, err = egress.NewAuthority(); err != nil {
		return err
	}
	if err := s.Keys.Write(s.name, keys); err != nil {
		return err
	}
	s.openDoor()
	s.noteGrants(model.Allow, p.Egress.Grants, "--allow")
	if p.Egress.Approval == grant.Auto {
		s.note(model.ByUser, model.EventGrant, model.Allow, "every public host", "--approval auto")
	}
	return s.tellGuest(ctx, caller, p.Egress, keys)
}

func (s *live) noteGrants(verdict string, grants []grant.Grant, how string) {
	for _, granted := range grants {
		s.note(model.ByUser, model.EventGrant, verdict, granted.String(), how)
	}
}

func (s *live) tellGuest(ctx context.Context, caller Caller, policy grant.Policy, keys model.Secrets) error {
	inside, err := egress.Inside(policy, keys)
	if err != nil {
		return err
	}
	taken, err := call(ctx, s, guestapi.Reach, inside, wire.Exchange{})
	for _, address := range inside.Loopback {
		if slices.Contains(taken, address) {
			caller.Notice("the sandbox cannot listen on " + address + ", so programs there do not reach yours")
		}
	}
	return err
}

func (s *live) egressDoor(session model.Session, keys model.Secrets) *egress.Session {
	if keys.Authority.Key == nil {
		return nil // The session has ended, and this sandbox is only for saving its work.
	}
	return &egress.Session{
		Name: s.name, Policy: session.Egress, Keys: keys, Wanted: s.want,
		Defaults: func() registry.Defaults {
			defaults := s.defaultsOf(session.Image)
			defaults.Distrusted = session.Toolchain.FromRepository
			return defaults
		},
	}
}

// defaultsOf asks each image once, as its name stands for its content. One that does not answer gets the well-known registries for this run.
func (s *live) defaultsOf(image string) registry.Defaults {
	remembered := model.Setting[registry.Defaults]("registries of " + image)
	if defaults, _ := remembered.Get(s.Store); defaults.Registries != nil {
		return defaults
	}
	ctx, cancel := context.WithTimeout(s.working, imagePatience)
	defer cancel()
	printed, err := s.Engine.AskImage(ctx, containerName(s.name), image, registry.AskImage)
	defaults, whole := registry.ParseDefaults(printed)
	if whole {
		err = remembered.Set(s.Store, defaults)
	}
	if (!whole || err != nil) && s.working.Err() == nil {
		s.note(model.ByForge, model.EventFailure, model.Allow, image, "cannot tell where the image's packages come from, so the npm and go doors may not work. Resume to try again")
		s.Log.Error("cannot ask an image for its registries", "image", image, "error", err)
	}
	return defaults
}

func (s *live) want(wanted grant.Grant) {
	if known := s.snapshot().Wanted; len(known) >= maxWanted || slices.Contains(known, wanted) {
		return
	}
	if err := s.update(func(session *model.Session) { session.Wanted = grant.Add(session.Wanted, wanted) }); err != nil {
		s.Log.Error("cannot note a refusal", "session", s.name, "error", err)
	}
}

// Allow changes what a running session may reach, at once.
func (m *Manager) Allow(ctx context.Context, caller Caller, session model.Session, change api.AllowRequest) error {
	s, err := m.running(ctx, session)
	if err != nil {
		return err
	}
	s.granting.Lock()
	defer s.granting.Unlock()
	// There is no keyring once the session ends, and none must be written then.
	keys, err := s.Keys.Read(s.name)
	if err != nil {
		return problem.Wrap(err, "session "+s.name+" is ending", "Give the grant to `forge resume "+s.name+"`, with --allow.")
	}
	policy, verdict := s.snapshot().Egress, model.Allow
	if change.Deny {
		policy, verdict = policy.Denying(change.Grants...), model.Deny
	} else {
		policy = policy.Allowing(change.Grants...)
	}
	if len(policy.Grants) > grant.Max || len(policy.Denied) > grant.Max {
		return problem.New(fmt.Sprintf("a session has at most %d grants, and as many denials", grant.Max), "Name a whole domain, as in *.example.com.")
	}
	sources := model.Registries{}
	maps.Copy(sources, keys.Sources)
	maps.Copy(sources, change.Sources)
	maps.DeleteFunc(sources, func(door grant.Kind, _ model.Registry) bool { return !policy.Opens(door) })
	keys.Sources = sources
	if err := s.Keys.Write(s.name, keys); err != nil {
		return err
	}
	if err := s.update(func(session *model.Session) { setPolicy(session, policy) }); err != nil {
		return err
	}
	s.noteGrants(verdict, change.Grants, "forge allow")
	// A held request may need the guest to be ready. But an agent that stalls the guest must not delay a denial.
	if !change.Deny {
		ctx, cancel := context.WithTimeout(ctx, guestPatience)
		defer cancel()
		if err := s.tellGuest(ctx, caller, policy, keys); err != nil {
			caller.Notice("the grant holds, but the sandbox may not be set up for it: " + bounded(err))
		}
	}
	if door := s.door.Load(); door != nil {
		door.Update(policy, sources)
	}
	return nil
}

// Wants returns what a session is asking for, or false once it no longer runs.
func (m *Manager) Wants(name string) (api.Wants, bool) {
	s := m.lookup(name)
	if s == nil || s.working.Err() != nil {
		return api.Wants{}, false
	}
	wants := api.Wants{Refused: s.snapshot().Wanted}
	if door := s.door.Load(); door != nil {
		wants.Held = door.Questions()
	}
	return wants, true
}

func (s *live) gitHubDoor(keys model.Secrets) gateway.GitHub {
	if keys.GitHub.Token == "" {
		return gateway.GitHub{}
	}
	transport, err := outbound.Transport(keys.Network)
	if err != nil {
		s.Log.Error("cannot reach GitHub", "session", s.name, "error", err)
		return gateway.GitHub{}
	}
	return gateway.GitHub{API: keys.GitHub.API, Repo: keys.GitHub.Repo, Token: keys.GitHub.Token, Transport: transport}
}
