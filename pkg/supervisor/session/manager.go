// Package session starts sandboxes, watches them, and sees their work into the forge before they are removed.
package session

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"forge/pkg/gateway"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/sandbox/image"
	"forge/pkg/sandbox/kube"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/keyring"
	"forge/pkg/supervisor/ollama"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

// Services are what sessions run on.
type Services struct {
	Store  *store.Store
	Engine *docker.Engine
	// Cluster is nil when sandboxes run on the engine. Images are built there either way.
	Cluster *kube.Cluster
	Forge   *gitea.Forge
	Images  *image.Builder
	Log     *slog.Logger
	Audit   *audit.Log
	Keys    keyring.Folder
	// Answers reports whether the engine or cluster at an address can be reached.
	Answers func(ctx context.Context, address string) bool
	// PostReceipts is called when a session opens an item, and when it ends.
	PostReceipts func(ctx context.Context, repo *gitea.Repository, numbers ...int64)
	// PageURL and Changed are handed to each session's gateway.
	PageURL func(path string) string
	Changed func(ctx context.Context, repo *gitea.Repository, session string)
	// Saved is called once a new checkpoint or conversation is recorded, and once a session is removed. It does not block.
	Saved func(ctx context.Context, session string)
	// UsedOwnForge reports whether the install has ever used a forge that the user runs.
	UsedOwnForge func() bool
}

// Manager owns the sessions on one engine.
type Manager struct {
	Services
	sandboxes sandboxes
	ollama    http.RoundTripper
	// open ends when the supervisor lets go of its sessions. They go on running.
	open  context.Context
	close context.CancelFunc
	// settled is false while the engine may have something that nobody holds.
	settled atomic.Bool

	// pins has the footings of jobs that are not stored yet.
	pins sync.Map

	// sparing guards spare, and is taken before mu.
	sparing sync.Mutex
	spare   *spare

	mu sync.Mutex
	// held has each session that is starting, running, being saved or being removed. One holder at a time acts on it.
	held map[string]*live
	// starts has each call of Start and Resume, oldest first. It begins long before a session is held.
	starts []*attempt
	// refusal is why nothing may start, once Drain has been called.
	refusal error
	// queues has one for each Ollama.
	queues map[string]*gateway.Queue
}

// NewManager returns a manager that holds no session yet.
func NewManager(services Services) *Manager {
	m := &Manager{Services: services, ollama: ollama.Transport(), held: map[string]*live{}, queues: map[string]*gateway.Queue{}}
	if m.sandboxes = (onEngine{m.Engine}); m.Cluster != nil {
		m.sandboxes = m.Cluster
	}
	if m.Saved == nil {
		m.Saved = func(context.Context, string) {}
	}
	m.open, m.close = context.WithCancel(context.Background())
	return m
}

// Close lets go of every session, for the next supervisor to adopt.
func (m *Manager) Close() {
	m.close()
	if found := m.claimSpare(anySpare); found != nil {
		go found.drop()
	}
	patience, cancel := context.WithTimeout(context.Background(), dropPatience)
	defer cancel()
	for _, s := range m.holding() {
		var late <-chan struct{}
		if s.unused.Load() {
			late = patience.Done()
		}
		select {
		case <-s.released:
		case <-late:
		}
	}
}

// AwaitEnded waits, until ctx ends, for the sessions whose agent has ended to be let go.
func (m *Manager) AwaitEnded(ctx context.Context) {
	for _, s := range m.holding() {
		if state := s.snapshot().State; state != model.Running && state != model.Starting {
			select {
			case <-s.released:
			case <-ctx.Done():
			}
		}
	}
}

// Held returns the names of the sessions that are running, or on their way in or out.
func (m *Manager) Held() []string {
	// A new spare is held a moment before it is marked.
	m.sparing.Lock()
	defer m.sparing.Unlock()
	var names []string
	for _, s := range m.holding() {
		if !s.unused.Load() {
			names = append(names, s.name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *Manager) holding() []*live {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.held))
}

func (m *Manager) lookup(name string) *live {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.held[name]
}

// hold takes a session, or returns its present holder and false.
func (m *Manager) hold(record model.Session) (*live, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if holder, taken := m.held[record.Name]; taken {
		return holder, false
	}
	m.held[record.Name] = newLive(m, record)
	return m.held[record.Name], true
}

// holdEnded takes a session that has ended, once its last holder has finished with it.
func (m *Manager) holdEnded(ctx context.Context, name string) (*live, error) {
	for {
		s, taken := m.hold(model.Session{Name: name})
		if taken {
			record, err := m.Store.Session(name)
			if err == nil && (record.Name == "" || record.State == model.Running) {
				err = m.errUnheld(record)
			}
			if err != nil {
				s.release()
				return nil, err
			}
			s.remember(func(held *model.Session) { *held = record })
			return s, nil
		}
		if state := s.snapshot().State; state == model.Running || state == model.Starting {
			return nil, problem.New("session "+name+" is running", "Join it with `forge attach "+name+"`, or end it with `forge stop "+name+"`.")
		}
		select {
		case <-s.released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// errUnheld explains a session that is stored as running, and that this manager does not hold.
// One of this engine is taken over at the next command.
func (m *Manager) errUnheld(record model.Session) error {
	if record.Engine != m.Address() {
		return errElsewhere(record)
	}
	m.settled.Store(false) // Settle passes over a name that is held, however briefly.
	return problem.New("the end of session "+record.Name+" is not recorded",
		"Its work is kept. If the disk that has forge's state is full, make room. Then run `forge stop "+record.Name+"`.")
}

func errElsewhere(record model.Session) error {
	if kube.IsAddress(record.Engine) {
		return problem.New(fmt.Sprintf("session %s is on %s", record.Name, record.Engine), "Set FORGE_RUNTIME to kubernetes, with that context and namespace.")
	}
	return problem.New(fmt.Sprintf("session %s is on the engine at %s", record.Name, record.Engine), "Set DOCKER_HOST to that engine, and leave FORGE_RUNTIME unset.")
}
