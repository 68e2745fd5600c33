package supervisor

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/sandbox/image"
	"forge/pkg/sandbox/kube"
	"forge/pkg/supervisor/backup"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/keyring"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
)

const (
	cacheFolder  = "cache"
	keysFolder   = "keys"
	ordersFolder = "jobs"
	// enginesSetting lists every engine that may hold some of the install's data.
	enginesSetting model.Setting[[]model.Endpoint] = "engines"
	// installSetting names the install on an engine, which others may share.
	installSetting model.Setting[string] = "install"
	// hostSetting lets a new supervisor find its sessions before any command comes.
	hostSetting model.Setting[api.Host] = "host"
)

// runtime is everything that belongs to one choice of engine, forge and cluster.
type runtime struct {
	state  *store.Store
	engine *docker.Engine
	// cluster is nil when sandboxes run on the engine.
	cluster *kube.Cluster
	forge   *gitea.Forge
	// backup is the bundled forge's, even while the user's own is in use.
	backup   *backup.Backup
	sessions *session.Manager
	jobs     *job.Queue
	review   *review.Service
	pages    http.Handler
}

// use returns the runtime on a command's engine, which answers.
func (s *supervisor) use(ctx context.Context, host api.Host) (*runtime, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return nil, problem.New("forge is shutting down", "Try again in a moment.")
	}
	if s.runtime == nil {
		s.reclaim(ctx, host)
	}
	if err := s.enter(ctx, host); err != nil {
		return nil, err
	}
	return s.runtime, nil
}

// enter makes host's runtime the present one. It needs the lock.
func (s *supervisor) enter(ctx context.Context, host api.Host) (err error) {
	var cluster *kube.Connection
	if host.Cluster != nil {
		if cluster, err = kube.Connect(ctx, *host.Cluster); err != nil {
			return err
		}
		host.Cluster = &cluster.Target
	}
	if err := s.switchRuntime(ctx, host, cluster); err != nil {
		return err
	}
	if err := s.runtime.sessions.Settle(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	// A proxy's address can hold a password, and a recovery builds nothing. The forge keeps its token in a file.
	host = api.Host{Engine: host.Engine, Review: host.Review, Forge: model.ForgeAccess{URL: host.Forge.URL}, Cluster: host.Cluster}
	if previous := s.host.Swap(&host); !reflect.DeepEqual(previous, &host) {
		if err := errors.Join(hostSetting.Set(s.store, host), s.noteCluster(cluster)); err != nil {
			return err
		}
	}
	s.runtime.jobs.Start()
	return nil
}

func (r *runtime) serves(host api.Host, cluster *kube.Connection) bool {
	return r.engine.Endpoint == host.Engine && r.forge.Address() == host.Forge.URL &&
		(r.cluster == nil) == (cluster == nil) && (cluster == nil || r.cluster.Address() == cluster.Address())
}

func (r *runtime) ping(ctx context.Context) error {
	if err := r.engine.Ping(ctx); err != nil || r.cluster == nil {
		return err
	}
	return r.cluster.Ping(ctx)
}

// mustStay reports whether work is under way that can still be reached. A session that has just ended gets a moment to be cleared away.
func (r *runtime) mustStay(ctx context.Context) bool {
	patience, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	r.sessions.AwaitEnded(patience)
	return r.busy() && r.ping(ctx) == nil
}

func (s *supervisor) switchRuntime(ctx context.Context, host api.Host, cluster *kube.Connection) error {
	if s.runtime != nil && s.runtime.serves(host, cluster) {
		if cluster != nil {
			s.runtime.cluster.Use(cluster)
		}
		return s.runtime.engine.Ping(ctx)
	}
	if host.Engine.Host == "" {
		return errors.New("no container engine was found")
	}
	install, err := s.installID()
	if err != nil {
		return err
	}
	engine, err := docker.Connect(ctx, host.Engine, install)
	if err != nil {
		return err
	}
	if old := s.runtime; old != nil && old.mustStay(ctx) {
		return errors.Join(old.errBusy(host), engine.Close())
	}
	next := &runtime{engine: engine, state: s.store}
	if err := s.openForge(next, host.Forge.URL); err != nil {
		return errors.Join(err, engine.Close())
	}
	if cluster != nil {
		next.cluster = kube.New(cluster, install, engine.Arch())
	}
	s.relay.Close()
	s.dropRuntime()
	s.runtime = s.assemble(next)
	engines, err := enginesSetting.Get(s.store)
	if err != nil || slices.Contains(engines, host.Engine) {
		return err
	}
	return enginesSetting.Set(s.store, append(engines, host.Engine))
}

// assemble completes a runtime that has its engine, forge and cluster.
func (s *supervisor) assemble(r *runtime) *runtime {
	r.backup = s.openBackup(r.engine)
	r.forge.UseBackup(r.backup)
	r.sessions = session.NewManager(session.Services{
		Store: s.store, Engine: r.engine, Cluster: r.cluster, Forge: r.forge, Log: s.log, PageURL: s.pageURL, Changed: r.review.Recheck,
		Audit: s.audit, PostReceipts: r.review.PostReceipts, Keys: keyring.Folder(filepath.Join(s.paths.State, keysFolder)),
		Images: image.NewBuilder(r.engine, filepath.Join(s.paths.State, cacheFolder)), Answers: r.answers,
		Saved: r.backup.Saved, UsedOwnForge: s.usedOwnForge,
	})
	r.jobs = job.NewQueue(job.Services{
		Store: s.store, Sessions: r.sessions, Items: r.review, Audit: s.audit, Log: s.log,
		Orders: job.Folder(filepath.Join(s.paths.State, ordersFolder)), Engine: r.sessions.Address(), Ping: r.ping,
	})
	r.review.Decided = r.jobs.Decided
	s.queue.Store(r.jobs)
	return r
}

// stopForge also stops a bundled forge that has given way to the user's.
func (r *runtime) stopForge(ctx context.Context) error {
	return errors.Join(r.forge.Disconnect(ctx), gitea.New(r.engine, r.state).Stop(ctx))
}

func (r *runtime) busy() bool { return len(r.sessions.Held()) > 0 || r.jobs.Busy() }

func (s *supervisor) pageURL(path string) string {
	var address model.PageAddress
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
	s.runtime.jobs.Close()
	s.runtime.sessions.Close()
	s.runtime.backup.Close()
	_ = errors.Join(s.runtime.forge.Disconnect(context.Background()), s.runtime.engine.Close())
	s.runtime = nil
}

// recoverSessions adopts the last supervisor's sessions and jobs, as soon as their engine answers.
func (s *supervisor) recoverSessions(ctx context.Context) {
	for s.host.Load() == nil {
		left, err := s.store.SessionsWithWorkspace()
		if jobs, _ := s.store.ActiveJobs(); len(left)+len(jobs) == 0 || err != nil {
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
