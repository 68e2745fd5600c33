package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/docker"
	"forge/pkg/sandbox/image"
	"forge/pkg/sandbox/kube"
	"forge/pkg/supervisor/awake"
	"forge/pkg/supervisor/backup"
	"forge/pkg/supervisor/index"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/keyring"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
	"forge/pkg/supervisor/setupcache"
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
	state   *store.Store
	engine  *docker.Engine
	images  images
	results *setupcache.Cache
	// provider runs the sandboxes: the engine, or a cluster. Images are built on the engine either way.
	provider sandbox.Provider
	// renew gives a cluster the credentials of the latest command.
	renew func(*kube.Connection)
	forge *gitea.Forge
	// backup is the bundled forge's, even while the user's own is in use.
	backup   *backup.Backup
	sessions *session.Manager
	jobs     *job.Queue
	review   *review.Service
	index    *index.Keeper
	pages    http.Handler
	// adopted is set once what an earlier supervisor left has been taken over.
	adopted atomic.Bool
}

var errClosing = problem.New("forge is shutting down", "Try again in a moment.")

// use returns the runtime on a command's engine, which answers. Only a change of runtime waits for another command.
func (s *supervisor) use(ctx context.Context, host api.Host) (*runtime, error) {
	if s.closing.Load() {
		return nil, errClosing
	}
	if s.runtime.Load() == nil {
		s.reclaim(ctx, host)
	}
	return s.enter(ctx, host)
}

// enter makes host's runtime the present one.
func (s *supervisor) enter(ctx context.Context, host api.Host) (r *runtime, err error) {
	var cluster *kube.Connection
	address := host.Engine.Host
	if host.Cluster != nil {
		if cluster, err = kube.Connect(ctx, *host.Cluster); err != nil {
			return nil, err
		}
		host.Cluster, address = &cluster.Target, cluster.Address()
	}
	for r == nil && err == nil {
		r = s.runtime.Load()
		switch {
		case r != nil && r.engine.Endpoint == host.Engine && r.forge.Address() == host.Forge.URL && r.provider.Address() == address:
			r.renew(cluster)
			err = r.engine.Ping(ctx)
		case r != nil && host.Yields:
			err = problem.New("a command has since used another engine, forge or cluster", "Run `forge open` again.")
		default:
			r, err = s.switchRuntime(ctx, r, host, cluster)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := r.sessions.Adopt(ctx); err != nil {
		return nil, err
	}
	if err := s.noteHost(r, host, cluster); err != nil {
		return nil, err
	}
	r.adopted.Store(true)
	r.jobs.Start()
	return r, nil
}

// noteHost stores what a new supervisor needs to find r again.
func (s *supervisor) noteHost(r *runtime, host api.Host, cluster *kube.Connection) error {
	// A proxy's address can hold a password, and a recovery builds nothing. The forge keeps its token in a file.
	host = api.Host{Engine: host.Engine, Review: host.Review, Forge: model.ForgeAccess{URL: host.Forge.URL}, Cluster: host.Cluster}
	if reflect.DeepEqual(s.host.Load(), &host) {
		return nil
	}
	s.switching.Lock()
	defer s.switching.Unlock()
	if s.runtime.Load() != r {
		return nil
	}
	s.host.Store(&host)
	return errors.Join(hostSetting.Set(s.store, host), s.noteCluster(cluster))
}

func (r *runtime) ping(ctx context.Context) error {
	if err := r.engine.Ping(ctx); err != nil {
		return err
	}
	return r.provider.Ping(ctx)
}

// mustStay reports whether work is under way that can still be reached. A session that has just ended gets a moment to be cleared away.
func (r *runtime) mustStay(ctx context.Context) bool {
	if !r.adopted.Load() {
		_ = r.sessions.Adopt(ctx) // The command that made the runtime has not got that far.
	}
	r.sessions.AwaitEnded(ctx)
	return r.busy() && r.ping(ctx) == nil
}

// switchRuntime puts host's runtime in the place of old. It returns nil if another command has replaced that meanwhile.
func (s *supervisor) switchRuntime(ctx context.Context, old *runtime, host api.Host, cluster *kube.Connection) (next *runtime, err error) {
	if host.Engine.Host == "" {
		return nil, errors.New("no container engine was found")
	}
	install, err := s.installID()
	if err != nil {
		return nil, err
	}
	engine, err := docker.Connect(ctx, host.Engine, install)
	if err != nil {
		return nil, err
	}
	defer func() {
		if next == nil {
			_ = engine.Close()
		}
	}()
	if old != nil && old.mustStay(ctx) {
		return nil, cmp.Or(ctx.Err(), old.errBusy(host))
	}
	r := &runtime{state: s.store, engine: engine, provider: engine, renew: func(*kube.Connection) {}}
	r.images.publish = func(context.Context, string, image.Reporter) error { return nil }
	if cluster != nil {
		pods := kube.New(cluster, install, engine.Arch())
		r.provider, r.renew = pods, pods.Use
		r.images.publish = func(ctx context.Context, name string, report image.Reporter) error {
			return pods.Publish(ctx, engine, name, report)
		}
	}

	s.switching.Lock()
	defer s.switching.Unlock()
	if s.closing.Load() {
		return nil, errClosing
	}
	if ctx.Err() != nil || s.runtime.Load() != old {
		return nil, ctx.Err()
	}
	if err := errors.Join(s.openForge(r, host.Forge.URL), s.noteEngine(host.Engine)); err != nil {
		return nil, err
	}
	s.dropRuntime()
	s.assemble(r)
	s.runtime.Store(r)
	return r, nil
}

func (s *supervisor) noteEngine(endpoint model.Endpoint) error {
	engines, err := enginesSetting.Get(s.store)
	if err != nil || slices.Contains(engines, endpoint) {
		return err
	}
	return enginesSetting.Set(s.store, append(engines, endpoint))
}

// assemble completes a runtime that has its engine, forge and provider.
func (s *supervisor) assemble(r *runtime) {
	r.backup = s.openBackup(r.engine)
	r.forge.UseBackup(r.backup)
	r.index = index.Keep(index.Services{
		Store: s.store, Forge: r.forge, Name: indexName(r.forge.Address(), r.engine.Endpoint.Host), Log: s.log,
	})
	r.images.Builder = image.NewBuilder(r.engine, filepath.Join(s.paths.State, cacheFolder))
	r.results = setupcache.Open(filepath.Join(s.paths.State, cacheFolder, "setups"))
	r.sessions = session.NewManager(session.Services{
		Store: s.store, Provider: r.provider, Forge: r.forge, Images: r.images, Results: r.results, Audit: s.audit, Log: s.log,
		Keys:    keyring.Folder(filepath.Join(s.paths.State, keysFolder)),
		Answers: r.answers, Missing: func(record model.Session) error { return s.errMissing(r, record) },
		PageURL: s.pageURL, Changed: r.review.Recheck, PostReceipts: r.review.PostReceipts, Saved: r.backup.Saved,
	})
	r.jobs = job.NewQueue(job.Services{
		Store: s.store, Sessions: r.sessions, Items: r.review, Audit: s.audit, Log: s.log,
		Orders: job.Folder(filepath.Join(s.paths.State, ordersFolder)), Engine: r.provider.Address(), Ping: r.ping,
		Inhibitors: awake.Inhibitors(),
	})
	r.review.Decided = r.jobs.Decided
}

func (r *runtime) busy() bool { return r.sessions.Busy() || r.jobs.Busy() }

// dropRuntime lets go of the engine. What runs there goes on. It needs the lock.
func (s *supervisor) dropRuntime() {
	r := s.runtime.Swap(nil)
	if r == nil {
		return
	}
	r.jobs.Close()
	r.sessions.Close()
	r.index.Close()
	r.backup.Close()
	_ = errors.Join(r.forge.Disconnect(context.Background()), r.engine.Close())
}

// recoverSessions adopts the last supervisor's sessions and jobs, as soon as their engine answers.
func (s *supervisor) recoverSessions(ctx context.Context) {
	for s.host.Load() == nil {
		left, err := s.store.SessionsWithWorkspace()
		jobs, _ := s.store.ActiveJobs()
		if err != nil || (len(left)+len(jobs) == 0 && !sandbox.HasScratch(s.store)) {
			return
		}
		host, err := hostSetting.Get(s.store)
		if err == nil {
			_, err = s.use(ctx, host)
		}
		if err == nil || !sleep.For(ctx, 2*time.Second) {
			return
		}
	}
}

// errBusy explains why a runtime cannot be left for host's.
func (r *runtime) errBusy(host api.Host) error {
	const otherwise = ", end them, or use another FORGE_HOME."
	switch {
	case r.engine.Endpoint != host.Engine:
		return problem.New(fmt.Sprintf("this shell uses the engine at %s, and sessions are running on %s", host.Engine.Host, r.engine.Endpoint.Host),
			"Set DOCKER_HOST to that one, or use another FORGE_HOME for this engine.")
	case r.forge.Address() != host.Forge.URL:
		return problem.New(fmt.Sprintf("this shell uses %s, and sessions are running with %s", host.Forge.Name(), model.ForgeAccess{URL: r.forge.Address()}.Name()),
			"Set FORGE_FORGEJO_URL as it was"+otherwise)
	}
	return problem.New("this shell runs sandboxes elsewhere, and sessions are running on "+r.provider.Address(),
		"Set FORGE_RUNTIME, FORGE_KUBE_CONTEXT and FORGE_KUBE_NAMESPACE as they were"+otherwise)
}

// reclaim takes over the work that an earlier supervisor left running, before a command with another forge or cluster could.
func (s *supervisor) reclaim(ctx context.Context, wanted api.Host) {
	last, _ := hostSetting.Get(s.store)
	if last.Forge.URL == wanted.Forge.URL && reflect.DeepEqual(last.Cluster, wanted.Cluster) {
		return
	}
	left, _ := s.store.SessionsWithWorkspace()
	jobs, _ := s.store.ActiveJobs()
	if len(jobs) > 0 || slices.ContainsFunc(left, func(record model.Session) bool { return record.State == model.Running }) {
		if _, err := s.enter(ctx, last); err != nil {
			s.log.Warn("cannot take over the last supervisor's sessions", "error", err)
		}
	}
}
