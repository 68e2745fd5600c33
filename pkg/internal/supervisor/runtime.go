package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"forge/pkg/internal/control"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/image"
	"forge/pkg/internal/keyring"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/relay"
	"forge/pkg/internal/review"
	"forge/pkg/internal/sandbox"
	"forge/pkg/internal/session"
	"forge/pkg/internal/store"
)

const (
	cacheFolder = "cache"
	keysFolder  = "keys"
	// enginesSetting lists every engine that may hold some of the install's data.
	enginesSetting store.Setting[[]sandbox.Endpoint] = "engines"
	// installSetting names the install on an engine, which others may share.
	installSetting store.Setting[string] = "install"
	// hostSetting lets a new supervisor find its sessions before any command comes.
	hostSetting store.Setting[control.Host] = "host"
	// introducedSetting is the engine that the user has been told about.
	introducedSetting store.Setting[string] = "introduced engine"
)

// runtime is everything that belongs to one engine.
type runtime struct {
	engine   *sandbox.Engine
	forge    *gitea.Forge
	sessions *session.Manager
	desk     *review.Desk
	pages    http.Handler
}

// use returns the runtime on a command's engine, which answers.
func (s *supervisor) use(ctx context.Context, host control.Host) (*runtime, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return nil, problem.New("forge is shutting down", "Try again in a moment.")
	}
	if err := s.switchEngine(ctx, host.Engine); err != nil {
		return nil, err
	}
	if err := s.runtime.sessions.Settle(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	if previous := s.host.Swap(&host); !reflect.DeepEqual(previous, &host) {
		// A proxy's address can hold a password, and a recovery builds nothing.
		if err := hostSetting.Set(s.store, control.Host{Engine: host.Engine, Review: host.Review}); err != nil {
			return nil, err
		}
	}
	return s.runtime, nil
}

func (s *supervisor) switchEngine(ctx context.Context, endpoint sandbox.Endpoint) error {
	if s.runtime != nil && s.runtime.engine.Endpoint == endpoint {
		return s.runtime.engine.Ping(ctx)
	}
	if endpoint.Host == "" {
		return errors.New("no container engine was found")
	}
	install, err := s.installID()
	if err != nil {
		return err
	}
	engine, err := sandbox.Connect(ctx, endpoint, install)
	if err != nil {
		return err
	}
	if old := s.runtime; old != nil && len(old.sessions.Held()) > 0 && old.engine.Ping(ctx) == nil {
		return errors.Join(problem.New(
			fmt.Sprintf("this shell uses the engine at %s, and sessions are running on %s", endpoint.Host, old.engine.Endpoint.Host),
			"Set DOCKER_HOST to that one, or use another FORGE_HOME for this engine."), engine.Close())
	}
	s.relay.Close()
	s.dropRuntime()
	s.runtime = s.newRuntime(engine)
	engines, err := enginesSetting.Get(s.store)
	if err != nil || slices.Contains(engines, endpoint) {
		return err
	}
	return enginesSetting.Set(s.store, append(engines, endpoint))
}

func (s *supervisor) newRuntime(engine *sandbox.Engine) *runtime {
	forge := gitea.New(engine, s.store)
	desk := &review.Desk{Store: s.store, Forge: forge, Log: s.log, Book: s.book, PageURL: s.pageURL}
	return &runtime{
		engine: engine, forge: forge, desk: desk, pages: desk.Watch(relay.Pages(forge)),
		sessions: session.NewManager(session.Services{
			Store: s.store, Engine: engine, Forge: forge, Log: s.log, PageURL: s.pageURL, Changed: desk.Recheck,
			Book: s.book, PostReceipts: desk.PostReceipts, Keys: keyring.Folder(filepath.Join(s.paths.State, keysFolder)),
			Images: image.NewBuilder(engine, filepath.Join(s.paths.State, cacheFolder)),
		}),
	}
}

func (s *supervisor) pageURL(path string) string {
	var address relay.Address
	if host := s.host.Load(); host != nil {
		address = host.Review
	}
	return s.relay.URL(address, path)
}

// dropRuntime lets go of the engine. What runs there goes on.
func (s *supervisor) dropRuntime() {
	if s.runtime == nil {
		return
	}
	s.runtime.sessions.Close()
	_ = errors.Join(s.runtime.forge.Disconnect(context.Background()), s.runtime.engine.Close())
	s.runtime = nil
}

func (s *supervisor) installID() (string, error) {
	id, err := installSetting.Get(s.store)
	if id == "" && err == nil {
		id = strings.ToLower(rand.Text()[:8])
		err = installSetting.Set(s.store, id)
	}
	return id, err
}

// recoverSessions adopts the last supervisor's sessions, as soon as their engine answers.
func (s *supervisor) recoverSessions(ctx context.Context) {
	for s.host.Load() == nil {
		left, err := s.store.SessionsWithWorkspace()
		if len(left) == 0 || err != nil {
			return
		}
		host, err := hostSetting.Get(s.store)
		if err == nil {
			_, err = s.use(ctx, host)
		}
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
	}
}

// introduce tells the user once what kind of engine their sandboxes run on.
func (s *supervisor) introduce(engine *sandbox.Engine, caller session.Caller) error {
	if known, err := introducedSetting.Get(s.store); known == engine.Endpoint.Host || err != nil {
		return err
	}
	if engine.Rootless() {
		caller.Notice("the engine at " + engine.Endpoint.Host + " is rootless")
	} else {
		caller.Notice("the engine at " + engine.Endpoint.Host + " is not rootless. The agent is never root; a rootless engine would add a layer")
	}
	if ignored := engine.IgnoredLimits(); len(ignored) > 0 {
		caller.Notice("this engine cannot enforce these limits: " + strings.Join(ignored, ", "))
	}
	return introducedSetting.Set(s.store, engine.Endpoint.Host)
}
