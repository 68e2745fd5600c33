package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/gateway/egress"
	"forge/pkg/gitea"
	"forge/pkg/model"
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
	// leftover is why the holder could not clean up.
	leftover error
	// saving keeps checkpoints in order.
	saving sync.Mutex
	// measuring is held while a container has the volume to measure it.
	measuring sync.Mutex
	// gateway is the holder's alone.
	gateway *gateway.Gateway
	door    atomic.Pointer[egress.Door]
	// granting keeps changes of the policy, and of the keyring, in order.
	granting sync.Mutex

	// unused marks a spare, which is no work under way.
	unused atomic.Bool

	mail mailbox
	// checks is set in a check's sandbox, to the session whose record takes its events.
	checks string

	mu       sync.Mutex
	outageAt time.Time
	record   model.Session
	// unstored is why the stored record is behind this one.
	unstored error
	link     *tunnel.Tunnel
}

func newLive(m *Manager, record model.Session) *live {
	s := &live{Manager: m, name: record.Name, record: record, ended: make(chan struct{}), released: make(chan struct{})}
	s.mail.misses = map[int64]int{}
	s.working, s.stop = context.WithCancel(m.open)
	s.announceEnd = sync.OnceFunc(func() { close(s.ended) })
	return s
}

// containerName keeps a session from taking the forge's name.
func containerName(session string) string { return "s-" + session }

func (s *live) snapshot() model.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

// remember changes the record in memory only.
func (s *live) remember(change func(*model.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.record)
}

// update changes the record and stores it. That of a starting session waits for the launch:
// a new supervisor removes what is stored as starting, and a resumed session has work.
func (s *live) update(change func(*model.Session)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(&s.record); s.record.State == model.Starting {
		return nil
	}
	s.unstored = s.Store.UpdateSession(s.record)
	return s.unstored
}

func (s *live) release() {
	s.stop()
	s.disconnect()
	s.Manager.mu.Lock()
	delete(s.held, s.name)
	s.Manager.mu.Unlock()
	s.mu.Lock()
	s.settleLater(cmp.Or(s.unstored, s.leftover))
	s.mu.Unlock()
	s.announceEnd()
	close(s.released)
}

// repository returns the session's, in which an item whose opening was cut short has its session by then.
func (s *live) repository(ctx context.Context) (*gitea.Repository, error) {
	repo, err := s.repositoryOf(ctx, s.snapshot())
	if err == nil {
		s.PostReceipts(ctx, repo)
	}
	return repo, err
}

func (m *Manager) repositoryOf(ctx context.Context, record model.Session) (*gitea.Repository, error) {
	repo, err := m.Forge.Repository(ctx, record.ForgeSlug)
	if errors.Is(err, gitea.ErrNoRepository) || (err == nil && repo.ID != record.RepositoryID) {
		err = m.ErrMissing(record)
	}
	return repo, err
}

func (s *live) connect(ctx context.Context) error {
	stdio, err := s.sandboxes.Stdio(ctx, containerName(s.name), guestapi.Program, "bridge")
	if err != nil {
		return err
	}
	s.disconnect()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = tunnel.Outside(stdio)
	return nil
}

func (s *live) connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link != nil && !s.link.Ended()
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
		keys, err := s.Keys.Read(s.name)
		if err != nil && s.working.Err() == nil { // A session that has ended has none.
			s.warnOfKeys(err)
		}
		doors := gateway.Session{
			Name: s.name, Base: record.Base, Local: record.Local, Commit: record.Commit, Plan: record.Plan, OnePR: record.Turn != "",
			Repository: s.repository, PageURL: s.PageURL, Changed: s.Changed,
			Opened: func(number int64) { go s.postReceipts(s.open, number) },
			Model:  s.modelDoor(record, keys), GitHub: s.gitHubDoor(keys), Egress: s.egressDoor(record, keys),
			Record: s.Audit.Add, Listener: s,
		}
		doors.Budget, doors.Ready = s.newMeter(record)
		if record.Reviews != 0 {
			doors.Reviews, doors.Label = record.Reviews, gitea.ModelReviewLabel(s.name, record.Runs[len(record.Runs)-1])
		}
		if s.checks != "" {
			doors.Repository, doors.Record = nil, func(event model.Event) {
				event.Session = s.checks
				s.Audit.Add(event)
			}
		}
		s.openMailbox()
		s.gateway = gateway.New(doors)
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

func (s *live) warnOfKeys(err error) {
	warning := fmt.Sprintf("its keys cannot be read, so it reaches only the forge and a local model (%v). `forge stop %s`, then `forge resume %[2]s`, mends that", err, s.name)
	s.note(model.ByForge, model.EventFailure, model.Allow, "keys", warning)
	_ = s.update(func(session *model.Session) { session.Warning = warning })
}
