package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/sandbox/kube"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/problem"
)

var errDown = problem.New("`forge down` cancelled the start, so no agent has run", "Run the command again to start it.")

// down acts on the engines that the install has used, whichever one this shell names.
func (s *supervisor) down(ctx context.Context, conn *wire.Conn, request api.Request[bool]) (outcomes []api.Outcome, err error) {
	// The reply goes out first.
	defer context.AfterFunc(ctx, s.exit)
	ctx, purge, caller := context.WithoutCancel(ctx), request.Args, session.Caller{Conn: conn}
	last, err := hostSetting.Get(s.store)
	if err != nil {
		return nil, err
	}
	switch {
	case last.Engine.Host != "":
	case s.loss.Load() != nil:
		last.Engine = request.Host.Engine // Only this shell knows an engine.
	case purge:
		return nil, s.purgeState(caller, nil)
	default:
		return nil, nil
	}
	on, err := s.use(ctx, last)
	var stranded error
	if err != nil && last.Cluster != nil {
		stranded, last.Cluster = problem.Wrap(err, "the rest has stopped, but no pod was", "Run a command there once the cluster answers, then this again."), nil
		on, err = s.use(ctx, last)
	}
	s.closing.Store(true)
	if err != nil {
		return nil, problem.Wrap(err, "the supervisor has ended, but no container was stopped or removed", "Start that engine, and run this again.")
	}
	s.tellStateLoss(ctx, caller, on.engine)
	outcomes, err = on.stopAll(ctx)
	for _, name := range on.sessions.Owned() {
		caller.Notice("the engine has not finished removing the sandbox of " + name + ". The next command goes on with that")
	}
	on.backup.Close()
	if !purge {
		if failure := on.backup.Flush(ctx); failure != nil {
			caller.Notice(backupFails + failure.Error())
		}
	}
	if err = errors.Join(err, on.stopForge(ctx)); err != nil {
		return outcomes, errors.Join(err, stranded)
	}
	if purge {
		return outcomes, s.purge(ctx, caller, on.engine)
	}
	stays, err := s.onEarlierEngines(ctx, last.Engine, func(engine *docker.Engine) error { return gitea.New(engine, s.store).Stop(ctx) })
	for _, text := range stays {
		caller.Notice(text)
	}
	return outcomes, errors.Join(err, stopUnrecorded(ctx, caller, on.engine), stranded)
}

// purge removes the state last, because only that leads to the rest.
func (s *supervisor) purge(ctx context.Context, caller session.Caller, engine *docker.Engine) error {
	discard := func(engine *docker.Engine) error { return discardAll(ctx, caller, engine) }
	failure := discard(engine)
	onEngines, err := s.onEarlierEngines(ctx, engine.Endpoint, discard)
	if err = errors.Join(failure, err); err != nil {
		return err
	}
	elsewhere, err := s.purgeExternal(ctx)
	if err != nil {
		return err
	}
	return s.purgeState(caller, slices.Concat(onEngines, elsewhere))
}

// purgeState ends a purge, and says how it went. stays is what could not be reached.
func (s *supervisor) purgeState(caller session.Caller, stays []string) error {
	// What is written between now and the exit is removed then.
	s.purged.Store(true)
	for _, text := range stays {
		caller.Notice(text)
	}
	if err := removeState(s.paths); err != nil {
		return problem.Wrap(err, "stopped, but not all of forge's files are deleted", "Delete what this names.")
	}
	if len(stays) > 0 {
		caller.Notice("stopped, and the other data is deleted. Your settings and the images remain")
		return nil
	}
	caller.Notice("stopped, and all data is deleted. Your settings and the images remain")
	return nil
}

// onEarlierEngines calls tidy on each engine that the install has used, except done.
// One that does not answer is no error, or it would block every `forge down`. stays has a notice for each.
func (s *supervisor) onEarlierEngines(ctx context.Context, done model.Endpoint, tidy func(*docker.Engine) error) (stays []string, err error) {
	engines, err := enginesSetting.Get(s.store)
	install, idErr := s.installID()
	if err = errors.Join(err, idErr); err != nil {
		return nil, err
	}
	for _, endpoint := range slices.DeleteFunc(engines, func(endpoint model.Endpoint) bool { return endpoint == done }) {
		if engine, unreachable := docker.Connect(ctx, endpoint, install); unreachable == nil {
			err = errors.Join(err, tidy(engine), engine.Close())
		} else {
			stays = append(stays, fmt.Sprintf("the engine at %s does not answer, so what is named forge-%s-* there stays as it is", endpoint.Host, install))
		}
	}
	return stays, err
}

// stopUnrecorded stops the sandboxes whose records were lost with the state. They stay, for the user to copy from.
func stopUnrecorded(ctx context.Context, caller session.Caller, engine *docker.Engine) error {
	names, failures := engine.Names(ctx)
	for name := range names {
		found, err := engine.Inspect(ctx, name)
		if err == nil && found.Running && !strings.Contains(name, ".") {
			if err = engine.Stop(ctx, name, 3*time.Second); err == nil {
				caller.Notice("stopped " + engine.FullName(name) + ", which no session holds. It is kept, with its volume")
			}
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (r *runtime) stopAll(ctx context.Context) ([]api.Outcome, error) {
	jobs, err := r.jobs.Drain(ctx, errDown)
	if err = errors.Join(err, r.sessions.Drain(ctx, errDown)); err != nil {
		return nil, err
	}
	r.sessions.DropSpare()
	names := r.sessions.Owned()
	outcomes, failures := make([]api.Outcome, len(names)), make([]error, len(names))
	var stopping sync.WaitGroup
	for i, name := range names {
		stopping.Go(func() {
			stopped, err := r.sessions.Stop(ctx, name)
			outcomes[i].Session, failures[i] = api.SessionOf(stopped.Session), err
		})
	}
	stopping.Wait()
	r.sessions.AwaitEnded(ctx)
	outcomes = slices.DeleteFunc(outcomes, func(o api.Outcome) bool { return o.Session.State != model.Stopped })
	if len(jobs) > 0 {
		outcomes = append(outcomes, api.Outcome{Jobs: job.Replies(jobs)})
	}
	return outcomes, errors.Join(failures...)
}

// discardAll removes the install's containers and volumes, and names those that it did remove.
func discardAll(ctx context.Context, caller session.Caller, engine *docker.Engine) error {
	names, failures := engine.Names(ctx)
	var removed []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		err := engine.Discard(ctx, name)
		if err == nil {
			removed = append(removed, engine.FullName(name))
		}
		failures = errors.Join(failures, err)
	}
	if len(removed) > 0 {
		caller.Notice("removed from the engine at " + engine.Endpoint.Host + ": " + strings.Join(removed, ", "))
	}
	dropBuildCache(ctx, caller, engine)
	return failures
}

// purgeExternal removes what the install made in the user's clusters and forges.
// One that cannot be reached is no error, or it would block every purge. stays has a notice for each.
func (s *supervisor) purgeExternal(ctx context.Context) (stays []string, err error) {
	install, err := s.installID()
	if err != nil {
		return nil, err
	}
	clusters, err := clustersSetting.Get(s.store)
	for address, target := range clusters {
		connection, err := kube.Connect(ctx, target)
		if err == nil && connection.Address() != address {
			err = fmt.Errorf("the context %s now leads elsewhere", target.Context)
		} else if err == nil {
			err = kube.New(connection, install, "").Purge(ctx)
		}
		if err != nil {
			stays = append(stays, fmt.Sprintf("any pods named forge-%s-* stay on %s: %v", install, address, err))
		}
	}
	for _, failure := range gitea.Purge(ctx, s.forgesFolder(), s.store) {
		stays = append(stays, failure.Error())
	}
	return stays, err
}
