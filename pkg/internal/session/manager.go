// Package session starts sandboxes, watches them, and sees their work into the forge before they are removed.
package session

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"forge/pkg/internal/gateway"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/image"
	"forge/pkg/internal/keyring"
	"forge/pkg/internal/ollama"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/record"
	"forge/pkg/internal/sandbox"
	"forge/pkg/internal/store"
)

// Services are what sessions run on.
type Services struct {
	Store  *store.Store
	Engine *sandbox.Engine
	Forge  *gitea.Forge
	Images *image.Builder
	Log    *slog.Logger
	Book   *record.Book
	Keys   keyring.Folder
	// PostReceipts is called when a session opens an item, and when it ends.
	PostReceipts func(ctx context.Context, repo *gitea.Repository, numbers ...int64)
	// PageURL and Changed are handed to each session's gateway.
	PageURL func(path string) string
	Changed func(ctx context.Context, repo *gitea.Repository, session string)
}

// Manager owns the sessions on one engine.
type Manager struct {
	Services
	ollama http.RoundTripper
	// open ends when the supervisor lets go of its sessions. They go on running.
	open  context.Context
	close context.CancelFunc
	// settled is false while the engine may have something that nobody holds.
	settled atomic.Bool

	mu sync.Mutex
	// held has each session that is starting, running, being saved or being removed. One holder at a time acts on it.
	held map[string]*live
	// starts has each call of Start and Resume, oldest first. It begins long before a session is held.
	starts []*attempt
	// queues has one for each Ollama.
	queues map[string]*gateway.Queue
}

// NewManager returns a manager that holds no session yet.
func NewManager(services Services) *Manager {
	m := &Manager{Services: services, ollama: ollama.Transport(), held: map[string]*live{}, queues: map[string]*gateway.Queue{}}
	m.open, m.close = context.WithCancel(context.Background())
	return m
}

// Close lets go of every session, for the next supervisor to adopt.
func (m *Manager) Close() {
	m.close()
	m.AwaitIdle()
}

// AwaitIdle waits for the sessions that are held now to be let go.
func (m *Manager) AwaitIdle() {
	for _, s := range m.holding() {
		<-s.released
	}
}

// Held returns the names of the sessions that are running, or on their way in or out.
func (m *Manager) Held() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.held))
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
func (m *Manager) hold(record store.Session) (*live, bool) {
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
		s, taken := m.hold(store.Session{Name: name})
		if taken {
			record, err := m.Store.Session(name)
			if err == nil && (record.Name == "" || record.State == store.Running) {
				err = errElsewhere(record)
			}
			if err != nil {
				s.release()
				return nil, err
			}
			s.remember(func(held *store.Session) { *held = record })
			return s, nil
		}
		if state := s.snapshot().State; state == store.Running || state == store.Starting {
			return nil, problem.New("session "+name+" is running", "Join it with `forge attach "+name+"`, or end it with `forge stop "+name+"`.")
		}
		select {
		case <-s.released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func errElsewhere(record store.Session) error {
	return problem.New(fmt.Sprintf("session %s is on the engine at %s", record.Name, record.Engine), "Set DOCKER_HOST to that engine.")
}

// Find returns the session with a name or a unique prefix. With none given it is the repository's
// newest running session, or else its newest.
func Find(state *store.Store, slug, name string) (store.Session, error) {
	all, err := state.Sessions()
	if err != nil {
		return store.Session{}, err
	}
	return choose(slices.DeleteFunc(all, func(s store.Session) bool { return s.State == store.Starting }), slug, name)
}

func choose(all []store.Session, slug, name string) (store.Session, error) {
	var matches []string
	var chosen store.Session
	for _, s := range all {
		switch {
		case s.Name == name:
			return s, nil
		case name != "" && strings.HasPrefix(s.Name, name):
			matches, chosen = append(matches, s.Name), s
		case name == "" && s.Slug == slug && (s.State == store.Running || chosen.State != store.Running):
			chosen = s
		}
	}
	switch {
	case len(matches) > 1:
		return chosen, problem.New(fmt.Sprintf("%q could mean %s", name, strings.Join(matches, " or ")), "Give more of the name.")
	case chosen.Name != "":
		return chosen, nil
	case name != "":
		return chosen, problem.New(fmt.Sprintf("there is no session called %q", name), "See `forge status --all`.")
	case slug == "":
		return chosen, problem.New("this folder is in no repository, so no session is implied", "Name one. `forge status --all` lists them.")
	}
	return chosen, problem.New("this repository has no session", "Start one with `forge`.")
}
