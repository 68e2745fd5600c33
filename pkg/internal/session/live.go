package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"forge/pkg/internal/egress"
	"forge/pkg/internal/gateway"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/sandbox"
	"forge/pkg/internal/store"
	"forge/pkg/internal/tunnel"
	"forge/pkg/internal/wire"
)

var errNoTunnel = errors.New("the sandbox does not answer")

// live is a session while the manager holds it.
type live struct {
	*Manager
	name string
	// working ends when the user asks for a stop, or the manager closes.
	working context.Context
	stop    context.CancelFunc
	// ended is closed once the work is saved or has failed to be, and released once the sandbox is dealt with too.
	ended, released chan struct{}
	announceEnd     func()
	// leftover is why the holder could not clear the engine.
	leftover error
	// saving keeps checkpoints in order.
	saving sync.Mutex
	// gateway is the holder's alone.
	gateway *gateway.Gateway
	door    atomic.Pointer[egress.Door]
	// granting keeps changes of the policy, and of the keyring, in order.
	granting sync.Mutex

	mu     sync.Mutex
	record store.Session
	link   *tunnel.Tunnel
}

func newLive(m *Manager, record store.Session) *live {
	s := &live{Manager: m, name: record.Name, record: record, ended: make(chan struct{}), released: make(chan struct{})}
	s.working, s.stop = context.WithCancel(m.open)
	s.announceEnd = sync.OnceFunc(func() { close(s.ended) })
	return s
}

// containerName keeps a session from taking the forge's name.
func containerName(session string) string { return "s-" + session }

func (s *live) snapshot() store.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

// remember changes the record in memory only.
func (s *live) remember(change func(*store.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.record)
}

// update changes the record and stores it.
func (s *live) update(change func(*store.Session)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.record)
	return s.Store.UpdateSession(s.record)
}

func (s *live) release() {
	s.stop()
	s.disconnect()
	s.Manager.mu.Lock()
	delete(s.held, s.name)
	s.Manager.mu.Unlock()
	s.settleLater(s.leftover)
	s.announceEnd()
	close(s.released)
}

func (s *live) repository(ctx context.Context) (*gitea.Repository, error) {
	return s.repositoryOf(ctx, s.snapshot())
}

func (m *Manager) repositoryOf(ctx context.Context, record store.Session) (*gitea.Repository, error) {
	repo, err := m.Forge.Repository(ctx, record.ForgeSlug)
	if err == nil && repo.ID != record.RepositoryID {
		err = fmt.Errorf("the forge's copy of the repository is not the one that session %s began with", record.Name)
	}
	return repo, err
}

// runContainer starts a sandbox on the session's volume, and opens its tunnel.
func (s *live) runContainer(ctx context.Context) error {
	record := s.snapshot()
	traits, err := s.Engine.Traits(ctx, record.Image)
	if err != nil {
		return err
	}
	id, err := s.Engine.Run(ctx, sandbox.Spec{
		Name: containerName(s.name), Image: record.Image, Limits: record.Limits, VolumePath: guestapi.Home, Masked: traits.Volumes,
		Command: []string{guestapi.Program, "init", guestapi.Program, "serve"},
	})
	if err != nil {
		return err
	}
	s.remember(func(record *store.Session) { record.Container = id })
	return s.connect(ctx)
}

func (s *live) connect(ctx context.Context) error {
	stdio, err := s.Engine.Stdio(ctx, containerName(s.name), guestapi.Program, "bridge")
	if err != nil {
		return err
	}
	s.disconnect()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = tunnel.Outside(stdio)
	return nil
}

func (s *live) disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil {
		_ = s.link.Close()
	}
}

// openDoor answers the sandbox's requests on the present tunnel. The model is there only while the agent may work.
func (s *live) openDoor() {
	if s.gateway == nil {
		s.granting.Lock()
		defer s.granting.Unlock()
		record := s.snapshot()
		keys, _ := s.Keys.Read(s.name) // A session that has ended has none.
		s.gateway = gateway.New(gateway.Session{
			Name: s.name, Base: record.Base, Local: record.Local, Commit: record.Commit, Plan: record.Plan,
			Repository: s.repository, PageURL: s.PageURL, Changed: s.Changed,
			Opened: func(number int64) { go s.postReceipts(s.open, number) },
			Model:  s.modelDoor(record, keys), GitHub: s.gitHubDoor(keys), Egress: s.egressDoor(record, keys),
			Budget: s.newMeter(record), Record: s.Book.Add,
		})
		s.door.Store(s.gateway.Egress)
		context.AfterFunc(s.working, s.gateway.CloseModel)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	go s.gateway.Serve(s.link)
}

// postReceipts covers the given items, or else all of the session's.
func (s *live) postReceipts(ctx context.Context, numbers ...int64) {
	repo, err := s.repository(ctx)
	if err == nil && len(numbers) == 0 {
		numbers, err = repo.Items(s.name)
	}
	if err == nil {
		s.PostReceipts(ctx, repo, numbers...)
	}
}

func (s *live) forgetKey() {
	s.granting.Lock()
	defer s.granting.Unlock()
	if err := s.Keys.Forget(s.name); err != nil {
		s.Log.Error("cannot remove the session's key", "session", s.name, "error", err)
	}
}

// call makes one call to the guest. Whatever it answers is as untrusted as the agent.
func call[In, Out any](ctx context.Context, s *live, op wire.Op[In, Out], in In, exchange wire.Exchange) (out Out, err error) {
	s.mu.Lock()
	link := s.link
	s.mu.Unlock()
	if link == nil {
		return out, errNoTunnel
	}
	stream, err := link.Open()
	if err != nil {
		return out, errNoTunnel
	}
	if out, err = op.Call(ctx, stream, in, exchange); wire.IsBroken(err) {
		err = errNoTunnel
	}
	return out, err
}
