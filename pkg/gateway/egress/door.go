// Package egress is the gateway's door to the internet. It is the sandbox's HTTP proxy, and is shut but for what the user grants.
//
// A tunnel carries whatever the sandbox sends. Everything else is read by the door, which then makes a request of its own.
package egress

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"forge/pkg/api/guestapi"
	"forge/pkg/config/outbound"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/registry"
	"forge/pkg/gateway/turns"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const (
	// The guest makes any more connections wait, so maxWaiting is only for one that it opens as another ends.
	maxConnections = guestapi.MaxProxyConnections
	maxWaiting     = 20
	// maxKeptAlive leaves some of those to whoever waits, however many a tool would keep idle.
	maxKeptAlive = 72
	// maxSockets also counts those that are idle, or still being dialled for a request that has gone.
	maxSockets = 256
	// maxDistinct bounds the record. Past it the door refuses what is new, so that nothing leaves unrecorded.
	maxDistinct = 50_000
	userAgent   = robotsName + " (fetches for a coding agent)"
)

// Session is what one sandbox's door is made from.
type Session struct {
	// Name is empty for a box that is no session, such as a check. Its grants cannot change, and nobody can be asked.
	Name   string
	Policy grant.Policy
	Keys   model.Secrets
	// Defaults asks the image. It is called when the first request comes, so that no start waits for it.
	Defaults func() registry.Defaults
	// Wanted is told the grant that would have allowed a refused request.
	Wanted func(grant.Grant)
	// Asked, if set, is called when Questions has gained one.
	Asked func()
	// Holding, if set, is called when a request begins to wait for the user, and release when it waits no more.
	// isNew says that its question is.
	Holding func(isNew bool) (release func())
}

// Recorder takes events. Every gets a bounded number. Sample gets those that an agent can cause without limit.
type Recorder struct {
	Every, Sample func(model.Event)
	// Closed returns a refusal while events cannot be stored.
	Closed func() *refusal.Refusal
}

// Door serves one session.
type Door struct {
	session Session
	record  Recorder
	// open ends when the session is stopped.
	open context.Context

	authority                   func() (*authority, error)
	network                     func() (*http.Transport, error)
	defaults                    func() registry.Defaults
	connections, queue, sockets turns.Limit
	sites                       sites
	// resolver and isPublic are the real ones, except in tests, which have no public address to listen on.
	resolver *net.Resolver
	isPublic func(netip.Addr) bool

	mu         sync.Mutex
	policy     grant.Policy
	sources    model.Registries
	registries *registry.Map
	// changed is closed when the policy changes.
	changed    chan struct{}
	questions  []grant.Grant
	transports map[permit]*http.Transport
	recorded   map[[sha256.Size]byte]bool
	// crateTemplates says, for the URL of an index's configuration, where its crates are.
	crateTemplates map[string]string
}

// New returns a door that shuts when open ends.
func New(open context.Context, session Session, recorder Recorder) *Door {
	if session.Name == "" && session.Policy.Approval == grant.Manual {
		session.Policy.Approval = grant.Deny
	}
	d := &Door{
		session: session, record: recorder, open: open, resolver: net.DefaultResolver, isPublic: isElsewhere,
		authority:   sync.OnceValues(func() (*authority, error) { return loadAuthority(session.Keys.Authority) }),
		network:     sync.OnceValues(func() (*http.Transport, error) { return outbound.Transport(session.Keys.Network) }),
		defaults:    sync.OnceValue(session.Defaults),
		connections: turns.New(maxConnections), queue: turns.New(maxConnections + maxWaiting), sockets: turns.New(maxSockets),
		sites:  sites{known: map[string]*site{}, reads: turns.New(maxReads)},
		policy: session.Policy, sources: session.Keys.Sources, changed: make(chan struct{}),
		transports: map[permit]*http.Transport{}, recorded: map[[sha256.Size]byte]bool{}, crateTemplates: map[string]string{},
	}
	context.AfterFunc(open, func() { d.Update(grant.Policy{}, nil) })
	return d
}

// Update applies a policy at once: to held requests, and to tunnels that it no longer allows.
func (d *Door) Update(policy grant.Policy, sources model.Registries) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open.Err() != nil {
		policy, sources = grant.Policy{}, nil
	}
	d.policy, d.sources, d.registries = policy, sources, nil
	d.questions = slices.DeleteFunc(d.questions, func(wanted grant.Grant) bool { return !isOpenQuestion(policy, wanted) })
	// A connection that is kept was checked against the old policy.
	for _, transport := range d.transports {
		transport.CloseIdleConnections()
	}
	clear(d.transports)
	close(d.changed)
	d.changed = make(chan struct{})
}

func (d *Door) current() (grant.Policy, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.policy, d.changed
}

// while returns a context that ends at the first policy for which something no longer holds.
func (d *Door) while(parent context.Context, holds func(grant.Policy) bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		for policy, changed := d.current(); ctx.Err() == nil && holds(policy); policy, changed = d.current() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

func (d *Door) source(door grant.Kind) model.Registry {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sources[door]
}

func (d *Door) registryMap() *registry.Map {
	defaults := d.defaults()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.registries == nil {
		d.registries = registry.NewMap(defaults, d.sources)
	}
	return d.registries
}

// recordOnce records something the first time that it is allowed. What cannot be recorded is refused.
func (d *Door) recordOnce(kind, target, reason string) error {
	if refused := d.record.Closed(); refused != nil && kind != model.EventPackage {
		return refused
	}
	key := sha256.Sum256([]byte(kind + " " + target))
	d.mu.Lock()
	known, full := d.recorded[key], len(d.recorded) >= maxDistinct
	// A package's lookup has been counted, so its arrival is always recorded.
	full = full && kind != model.EventPackage
	if !full {
		d.recorded[key] = true
	}
	d.mu.Unlock()
	switch {
	case known:
	case full:
		return refusal.New("distinct", fmt.Sprintf("this run has asked for %d different things, which is the limit",
			maxDistinct), startAgain)
	default:
		d.record.Every(model.Event{Kind: kind, Target: target, Reason: reason})
	}
	return nil
}

// isFirst reports whether something is new to this run, or the record is too full to tell.
func (d *Door) isFirst(what string) bool {
	key := sha256.Sum256([]byte(what))
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.recorded[key]
	if len(d.recorded) < maxDistinct {
		d.recorded[key] = true
	}
	return !known
}

// Inside returns what a sandbox needs in order to use its grants. None of it is secret.
func Inside(policy grant.Policy, keys model.Secrets) (inside guestapi.Egress, err error) {
	inside.NoSumDB = keys.Sources[grant.Go].NoSumDB
	isFinal := policy.Approval != grant.Manual && policy.Approval != grant.Auto
	inside.Closed = isFinal && len(policy.Grants) == 0
	inside.NoPyPI = isFinal && !policy.Opens(grant.PyPI)
	var targets []grant.Target
	hasTunnel := policy.Approval == grant.Auto
	for _, granted := range policy.Grants {
		hasTunnel = hasTunnel || granted.Kind == grant.Tunnel
		inside.NoPyPI = inside.NoPyPI && !hasTunnel
		targets = append(targets, keys.Sources[granted.Kind].Targets()...)
		if granted.Port != 0 {
			targets = append(targets, granted.Target)
		} else {
			targets = append(targets, grant.Target{Host: granted.Host, Port: 443}, grant.Target{Host: granted.Host, Port: 80})
		}
	}
	for _, target := range targets {
		if address, _ := target.Address(); address.IsLoopback() && !slices.Contains(inside.Loopback, target.String()) {
			inside.Loopback = append(inside.Loopback, target.String())
		}
	}
	if hasTunnel {
		// Through a tunnel, programs meet the certificates of the user's network.
		inside.Authorities, err = outbound.Authorities(keys.Network)
	}
	inside.Authorities = append(inside.Authorities, authorityPEM(keys.Authority))
	return inside, err
}
