package session_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor/session"
)

// What a user does. Each action copes with whatever the faults have made of the ones before it, and checks what it is told.

func (w *world) launch() api.Launch {
	program := agent.Shell()
	program.State = []string{".history"}
	return api.Launch{
		Spec: model.Spec{
			Agent: program.Name, Environment: model.Environment{Setup: w.setup},
			Budget: budget.Amounts{budget.Time: 6 * 3600, budget.Workspace: 1 << 40},
		},
		Program: program, Detached: true, Terminal: &guestapi.Terminal{}, Spare: !w.noSpare,
	}
}

func (w *world) startRequest(name string) api.StartRequest {
	return api.StartRequest{Launch: w.launch(), Name: name, Folder: slug, Branch: "main", Head: head, Commit: head}
}

func (w *world) sessions() (records []model.Session) {
	w.command("status", func(_ context.Context, s *supervisor, _ session.Caller) (err error) {
		records, err = s.store.Sessions()
		return err
	})
	return records
}

// start returns the session's name, or name if it is not told one.
func (w *world) start(name string) string { return w.startWith(w.startRequest(name)) }

func (w *world) startWith(request api.StartRequest) string {
	var outcome session.Outcome
	var isNew bool
	w.about(request.Name, func(f *facts) { isNew, f.absent = !f.tried || f.absent, false; f.tried = true })
	seen := w.command("start "+request.Name, func(ctx context.Context, s *supervisor, caller session.Caller) (err error) {
		outcome, err = s.sessions.Start(ctx, caller, imageOptions(), slug, request)
		return err
	})
	name := cmp.Or(outcome.Session.Name, request.Name)
	w.about(name, func(f *facts) {
		f.exists, f.absent = f.exists || seen.ok, seen.failed && isNew && request.Detached
	})
	if seen.ok && outcome.Session.State != model.Running {
		w.checkEnded(outcome.Session)
	}
	return name
}

// runAttached starts a session, and stays while its agent makes an edit and exits.
func (w *world) runAttached(name string) {
	request := w.startRequest(name)
	request.Detached = false
	w.meanwhile(func() { w.startWith(request) }, 20*time.Second, func() {
		w.edit(name)
		w.exit(name, 3)
	})
}

// meanwhile does second again and again, while first is under way.
func (w *world) meanwhile(first func(), every time.Duration, second func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		first()
	}()
	for {
		select {
		case <-done:
			return
		case <-time.After(every):
			second()
		}
	}
}

// withAgent acts as a session's agent, if that is at work.
func (w *world) withAgent(name string, act func(*guest)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if g := w.agents[name]; g != nil && g.works() {
		act(g)
	}
}

func (w *world) edit(name string) {
	time.Sleep(time.Millisecond)
	w.withAgent(name, func(g *guest) {
		// An agent whose start was undone may linger until the engine answers. Nobody was promised its work.
		if facts := w.factsOf(name); g.watched {
			facts.made[g.edit()] = w.wipes.Load()
		}
	})
}

func (w *world) exit(name string, code int) { w.withAgent(name, func(g *guest) { g.exit(code) }) }

// onSession runs a command on a session that is found by its name.
func (w *world) onSession(what, name string, run func(context.Context, *supervisor, session.Caller, model.Session) error) reply {
	return w.command(what+" "+name, func(ctx context.Context, s *supervisor, caller session.Caller) error {
		record, err := session.Find(s.store, slug, name)
		if err != nil || record.Name != name {
			return cmp.Or(err, errors.New("that is only a prefix"))
		}
		return run(ctx, s, caller, record)
	})
}

func (w *world) stop(name string) {
	var outcome session.Outcome
	seen := w.onSession("stop", name, func(ctx context.Context, s *supervisor, _ session.Caller, record model.Session) (err error) {
		w.about(record.Name, func(f *facts) { f.stopAsked = true })
		outcome, err = s.sessions.Stop(ctx, record.Name)
		return err
	})
	if seen.ok && outcome.Session.Name != "" {
		w.checkEnded(outcome.Session)
	}
}

// attach stays with a session while its agent exits.
func (w *world) attach(name string) reply {
	var outcome session.Outcome
	var seen reply
	w.meanwhile(func() {
		seen = w.onSession("attach", name, func(ctx context.Context, s *supervisor, caller session.Caller, record model.Session) (err error) {
			outcome, err = s.sessions.Attach(ctx, caller, record.Name, api.AttachRequest{})
			return err
		})
	}, 20*time.Second, func() { w.exit(name, 4) })
	if seen.ok && !outcome.Interrupted && outcome.Session.Name != "" {
		w.checkEnded(outcome.Session)
	}
	return seen
}

// checkout asks for the newest work.
func (w *world) checkout(name string) {
	var work api.SessionWork
	seen := w.onSession("checkout", name, func(ctx context.Context, s *supervisor, caller session.Caller, record model.Session) (err error) {
		work, err = s.sessions.Work(ctx, caller, record.Name, true)
		return err
	})
	if seen.ok {
		w.checkCheckpoint(work.Session, len(seen.notices) == 0 && work.Session.SaveError == "")
	}
}

func (w *world) resume(name string) {
	seen := w.onSession("resume", name, func(ctx context.Context, s *supervisor, caller session.Caller, record model.Session) error {
		_, err := s.sessions.Resume(ctx, caller, imageOptions(), api.ResumeRequest{Launch: w.launch(), Session: record.Name})
		return err
	})
	if seen.ok {
		w.about(name, func(f *facts) { f.stopAsked, f.exits = false, nil })
	}
}

func (w *world) prune(name string) {
	seen := w.onSession("prune", name, func(ctx context.Context, s *supervisor, _ session.Caller, record model.Session) error {
		if record.State == model.Running {
			return errors.New("it is running")
		}
		w.about(name, func(f *facts) { f.exists, f.pruned, f.acknowledged, f.made = false, true, nil, map[int]int64{} })
		return s.sessions.Remove(ctx, record)
	})
	if seen.ok {
		w.about(name, func(f *facts) { f.absent, f.pruned = true, false })
		for ref := range w.forge.Refs(slug) {
			if strings.HasPrefix(ref, "refs/forge/"+name+"/") {
				w.fail("%s is left of a session that was pruned", ref)
			}
		}
	}
}

// steer uses the commands that act on a running agent.
func (w *world) steer(name string) {
	w.onSession("steer", name, func(ctx context.Context, s *supervisor, caller session.Caller, record model.Session) error {
		granted := grant.Grant{Kind: grant.NPM}
		if err := s.sessions.Allow(ctx, caller, record.Name, api.AllowRequest{Grants: []grant.Grant{granted}}); err != nil {
			return err
		}
		if stored, err := s.store.Session(record.Name); err == nil && !stored.Egress.Has(granted) {
			w.fail("the grant of %s is not stored", name)
		}
		exit, err := s.sessions.Shell(ctx, caller, record.Name, api.ExecRequest{})
		if err == nil && exit.Code != shellCode {
			w.fail("the shell of %s exited with %d", name, exit.Code)
		}
		return errors.Join(err, s.sessions.Signal(ctx, record.Name, 1), s.sessions.Send(record.Name, "go on", false))
	})
	time.Sleep(time.Second)
	w.withAgent(name, func(g *guest) {
		if w.faults.calm() && !slices.Contains(g.typed, "go on") {
			w.fail("the message has not reached %s", name)
		}
	})
}

// cancel stops a start or a resume that is making its checkout.
func (w *world) cancel(name string, start func()) {
	var starting sync.WaitGroup
	starting.Go(start)
	time.Sleep(time.Second / 2)
	var before *guest
	w.about(name, func(*facts) { before = w.agents[name] })
	var cancelled []string
	seen := w.command("cancel "+name, func(ctx context.Context, s *supervisor, _ session.Caller) (err error) {
		cancelled, err = s.sessions.CancelStart(ctx, slug, name)
		return err
	})
	starting.Wait()
	w.about(name, func(*facts) {
		if seen.ok && len(cancelled) > 0 && w.agents[name] != before {
			w.fail("the start of %s was cancelled, and its agent ran", name)
		}
	})
}

// idle waits for a checkpoint that nobody has asked for.
func (w *world) idle(name string) {
	time.Sleep(20 * time.Second)
	for _, record := range w.sessions() {
		if record.Name == name && record.State == model.Running {
			w.checkCheckpoint(api.SessionOf(record), w.faults.calm())
		}
	}
}

// upgrade replaces the supervisor, which first lets go of its work in good order.
func (w *world) upgrade() {
	s := w.supervisor.Load()
	s.jobs.Close()
	s.sessions.Close()
	w.restart()
}

// restart kills the supervisor, and runs a command, which starts the next.
func (w *world) restart() {
	w.shutDown()
	w.sessions()
}

func (w *world) queueJob() {
	order := api.Order{
		StartRequest: w.startRequest(""), Targets: []api.Target{{Label: "task", Task: "do it"}}, Parallel: 2,
		Check: api.CheckCommand{Command: "make test", Seconds: 60}, Notify: model.Notify{Off: true},
	}
	order.Terminal = nil
	var queued []model.Job
	seen := w.command("auto", func(ctx context.Context, s *supervisor, caller session.Caller) (err error) {
		queued, err = s.jobs.Submit(ctx, caller, imageOptions(), slug, order)
		return err
	})
	if seen.ok {
		w.jobs = append(w.jobs, queued[0].ID)
	}
}

func (w *world) stopJobs() {
	w.command("stop the jobs", func(ctx context.Context, s *supervisor, _ session.Caller) error {
		_, err := s.jobs.Stop(ctx, func(j model.Job) bool {
			w.about(j.Name, func(f *facts) { f.stopAsked = true })
			return true
		})
		return err
	})
}

// awaitJobs looks at the jobs now and then, as `forge auto` does, which brings back a supervisor that has crashed.
func (w *world) awaitJobs() {
	for wait := 25 * time.Second; wait < 2*time.Hour; wait *= 2 {
		var active []model.Job
		seen := w.command("follow", func(_ context.Context, s *supervisor, _ session.Caller) (err error) {
			active, err = s.store.ActiveJobs()
			return err
		})
		if seen.ok && len(active) == 0 {
			return
		}
		time.Sleep(wait)
	}
}
