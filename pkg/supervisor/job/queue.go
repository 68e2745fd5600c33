// Package job does unattended work: it takes a target to a checked PR, and revises that on request.
// It goes by what it finds in the forge, and never by what an agent says.
package job

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"forge/pkg/model"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/awake"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/session"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

var errStopped = errors.New("stopped")

// Services are what jobs run on.
type Services struct {
	Store    *store.Store
	Sessions *session.Manager
	Items    *review.Service
	Audit    *audit.Log
	Log      *slog.Logger
	Orders   Folder
	// Engine is the address of the engine that Ping asks.
	Engine string
	Ping   func(context.Context) error
	// Inhibitors keep the machine awake while a job is at work.
	Inhibitors [][]string
}

// Queue runs the jobs of one engine. The store is the queue itself, so the next supervisor goes on where this one was.
type Queue struct {
	Services
	open  context.Context
	close context.CancelFunc
	begin sync.Once
	work  sync.WaitGroup
	awake awake.Keeper
	// decided has a value when a verdict has been given since the watched PRs were looked at.
	decided chan struct{}

	// mu is held to add a job or to change its state. While a job is in runs, only its run writes it.
	mu   sync.Mutex
	runs map[int64]*run
	// arriving names the orders that have files and no job yet.
	arriving map[string]bool
	// refusal is why no job may be added, once Drain has been called.
	refusal error
}

// NewQueue returns a queue that runs nothing until Start.
func NewQueue(services Services) *Queue {
	q := &Queue{Services: services, decided: make(chan struct{}, 1), runs: map[int64]*run{}, arriving: map[string]bool{}}
	q.awake = awake.Keeper{Inhibitors: services.Inhibitors, Log: services.Log}
	q.open, q.close = context.WithCancel(context.Background())
	return q
}

// Start takes up the stored jobs, once. Their sessions must have been adopted.
func (q *Queue) Start() {
	q.begin.Do(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.sweepOrders()
		q.dispatch()
		q.work.Go(q.watch)
	})
}

// Close stops work on every job without ending it, so that the next supervisor goes on with it.
func (q *Queue) Close() {
	q.mu.Lock()
	q.close()
	q.mu.Unlock()
	q.work.Wait()
}

// Busy reports whether a job here has not ended.
func (q *Queue) Busy() bool { return len(q.active()) > 0 }

func (q *Queue) active() []model.Job {
	jobs, err := q.Store.ActiveJobs()
	if err != nil {
		q.Log.Error("cannot read the queue", "error", err)
	}
	return slices.DeleteFunc(jobs, func(job model.Job) bool { return job.Engine != q.Engine })
}

// dispatch starts what may run. It needs the lock.
func (q *Queue) dispatch() {
	if q.open.Err() != nil {
		return
	}
	for _, job := range runnable(q.active(), func(id int64) bool { return q.runs[id] != nil }) {
		r := &run{Services: q.Services, job: job, recovered: job.State == model.JobRunning, over: make(chan struct{}), unstored: make(chan error, 1)}
		ctx, cancel := context.WithCancelCause(q.open)
		r.cancel, r.job.State, q.runs[job.ID] = cancel, model.JobRunning, r
		q.work.Go(func() {
			defer close(r.over)
			defer cancel(nil)
			q.execute(ctx, r)
		})
	}
}

// runnable returns the jobs to start: those that an earlier supervisor was running, then the oldest that have room.
// Two jobs that share a session take turns.
func runnable(active []model.Job, started func(id int64) bool) (chosen []model.Job) {
	busy := map[string]bool{}
	for _, job := range active {
		if job.State != model.JobRunning && !started(job.ID) {
			continue
		}
		busy[job.Name] = true
		if !started(job.ID) {
			chosen = append(chosen, job)
		}
	}
	for _, job := range active {
		if job.State == model.JobQueued && !busy[job.Name] && len(busy) < job.Parallel {
			busy[job.Name], chosen = true, append(chosen, job)
		}
	}
	return chosen
}

// Stall returns why a job is waiting for the store, or nothing.
func (q *Queue) Stall(id int64) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.runs[id]; r != nil {
		return r.stall
	}
	return ""
}

func eventOf(job model.Job, reason string) model.Event {
	return model.Event{Session: job.Name, Actor: model.ByForge, Kind: model.EventJob, Verdict: model.Allow, Target: job.Target, Reason: reason}
}

func (s Services) note(job model.Job, reason string) { s.Audit.Add(eventOf(job, reason)) }

// end gives a job its last state, unless that cannot be stored. It needs the lock.
func (q *Queue) end(job *model.Job, state model.JobState) error {
	if state == model.JobDone && job.Failed {
		state = model.JobFailed
	}
	ended := *job
	ended.State, ended.EndedAt, ended.Prompt = state, time.Now(), ""
	if unread, _ := q.Store.Messages(job.Name); len(unread) > 0 && job.Failed {
		ended.Remedy += " " + ui.Count(len(unread), "message") + " of yours will go to its next run."
	}
	last := audit.Prepare(eventOf(ended, describe(ended)))
	// Whoever sees that the job has ended must find its whole log.
	_ = q.Audit.Flush()
	if err := q.Store.UpdateJob(ended, last); err != nil {
		return err
	}
	*job = ended
	return nil
}

// Stop ends the jobs that chosen picks, with their sessions, and returns them.
func (q *Queue) Stop(ctx context.Context, chosen func(model.Job) bool) (stopped []model.Job, err error) {
	q.mu.Lock()
	stopped, err = q.Store.ActiveJobs()
	stopped = slices.DeleteFunc(stopped, func(job model.Job) bool { return !chosen(job) })
	var ending []*run
	for i, job := range stopped {
		if r := q.runs[job.ID]; r != nil {
			r.cancel(errStopped)
			ending = append(ending, r)
		} else if job.State == model.JobWatching {
			err = errors.Join(err, q.end(&stopped[i], model.JobDone))
		} else {
			err = errors.Join(err, q.end(&stopped[i], model.JobStopped))
		}
	}
	q.sweepOrders()
	q.mu.Unlock()
	for _, r := range ending {
		select {
		case <-r.over:
			stopped[slices.IndexFunc(stopped, func(job model.Job) bool { return job.ID == r.job.ID })] = r.job
		case failure := <-r.unstored:
			err = errors.Join(err, failure)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err != nil {
		return nil, problem.Wrap(err, "the end of a job is not recorded", "If the disk that has forge's state is full, make room. Then run this again.")
	}
	return stopped, nil
}

// Drain refuses new jobs with cause from now on, and stops all that there are.
func (q *Queue) Drain(ctx context.Context, cause error) ([]model.Job, error) {
	q.mu.Lock()
	q.refusal = cause
	q.mu.Unlock()
	return q.Stop(ctx, func(model.Job) bool { return true })
}

// Send keeps a message for a session. One that has a job is sure to get another turn for it.
func (q *Queue) Send(name, text string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	jobs := slices.DeleteFunc(q.active(), func(job model.Job) bool { return job.Name != name })
	if q.inUsersHands(name) {
		jobs = nil
	}
	if err := q.Sessions.Send(name, text, len(jobs) > 0); err != nil {
		return err
	}
	if len(jobs) > 0 && !slices.ContainsFunc(jobs, func(job model.Job) bool { return job.State != model.JobWatching }) {
		return q.wake(jobs[len(jobs)-1])
	}
	return nil
}

// inUsersHands reports whether a session runs, and not for a job.
func (s Services) inUsersHands(name string) bool {
	current, _ := s.Store.Session(name)
	return current.State == model.Running && current.Turn == ""
}
