package supervisor

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/session"
	"forge/pkg/text/problem"
)

func (c command) auto(ctx context.Context, order api.Order) ([]api.Job, error) {
	jobs, err := c.jobs.Submit(ctx, c.caller, c.from.Images, c.slug, order)
	return job.Replies(jobs), err
}

func (c command) earlier(ctx context.Context, targets []api.Target) ([]api.Session, error) {
	return c.jobs.Earlier(ctx, c.slug, targets)
}

func (c command) linked(ctx context.Context, targets []api.Target) ([]api.LinkedPull, error) {
	return c.jobs.Linked(ctx, c.slug, targets)
}

func (c command) importBase(ctx context.Context, start api.StartRequest) (from model.BaseCommit, err error) {
	err = c.sessions.Bases.Import(ctx, c.caller, c.slug, start, func(on model.BaseCommit) { from = on })
	return from, err
}

func (c command) addTwins(ctx context.Context, request api.TwinsRequest) (wire.None, error) {
	return wire.None{}, c.review.AddTwins(ctx, c.slug, request)
}

// follow needs no engine, so it outlasts one that restarts.
func (s *supervisor) follow(ctx context.Context, conn *wire.Conn, request api.Request[api.FollowRequest]) ([]api.Job, error) {
	followed := func(j api.Job) bool { return j.State.AtWork() || (j.State.Active() && request.Args.Watch) }
	var sent []api.Job
	for range s.store.Stream.Changes(ctx, events.Jobs()) {
		jobs := make([]api.Job, len(request.Args.IDs))
		for i, id := range request.Args.IDs {
			found, err := s.store.Job(id)
			if err != nil {
				return nil, err
			}
			if found.ID == 0 {
				return nil, problem.New("the jobs have been removed", "See `forge status --all`.")
			}
			jobs[i] = job.Reply(found, s.stallOf(id))
		}
		if !reflect.DeepEqual(jobs, sent) {
			if err := wire.SendValue(conn, wire.Data, jobs); err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(jobs, followed) {
			return jobs, nil
		}
		sent = jobs
	}
	return nil, ctx.Err()
}

func (c command) check(ctx context.Context, request api.CheckRequest) (model.Check, error) {
	pull, err := c.review.Locate(ctx, c.slug, request.ID)
	if err != nil {
		return model.Check{}, err
	}
	return c.review.Check(ctx, pull, func(on model.BaseCommit, author string) (model.Check, error) {
		return c.sessions.Checker.Check(ctx, c.caller, c.from.Images, request.CheckSpec, on, author)
	})
}

func (c command) checkCommit(ctx context.Context, request api.CommitRequest) (model.Check, error) {
	result, err := c.sessions.Checker.Check(ctx, c.caller, c.from.Images, request.CheckSpec, request.On, "")
	if session.IsSetupFailure(err) {
		// Today's command need not work on an old commit.
		return model.Check{State: model.CheckBroken, Detail: "could not run, because " + problem.From(err).Cause}, nil
	}
	return result, err
}

func (c command) send(_ context.Context, message api.SendRequest) (api.SessionState, error) {
	found, err := c.choose(c.slug, c.presentAttempt(message.Session))
	if err != nil {
		return api.SessionState{}, err
	}
	text, err := session.CleanMessage(message.Text)
	if err != nil {
		return api.SessionState{}, err
	}
	return c.stateOf(found), c.jobs.Send(found.Name, text)
}

// presentAttempt lets the name that `forge auto` has printed stand for its job, which takes a new one for each attempt.
func (c command) presentAttempt(name string) string {
	jobs, _ := c.store.ActiveJobs()
	current, _ := c.store.Session(name)
	i := slices.IndexFunc(jobs, func(j model.Job) bool { return j.HasHad(name) })
	if i < 0 || current.State == model.Running || slices.ContainsFunc(jobs, func(j model.Job) bool { return j.Name == name }) {
		return name
	}
	return jobs[i].Name
}

// stopJob ends the jobs of the session that a name means, and returns nothing if it has none.
func (c command) stopJob(ctx context.Context, name string) (api.Outcome, error) {
	found, _ := c.choose(c.slug, c.presentAttempt(name))
	if found.job != nil && found.job.State == model.JobFailed && name != "" {
		return c.dismiss(*found.job)
	}
	if found.job == nil || !found.job.Active() {
		return api.Outcome{}, nil
	}
	jobs, err := c.jobs.Stop(ctx, func(j model.Job) bool { return j.Name == found.Name || j.ID == found.job.ID })
	if err != nil {
		return api.Outcome{}, err
	}
	var outcome session.Outcome
	outcome.Session, err = c.store.Session(found.Name)
	if outcome.Session.State == model.Running {
		outcome, err = c.sessions.Stop(ctx, found.Name)
	}
	reply := c.reply(ctx, outcome)
	reply.Jobs = job.Replies(jobs)
	return reply, err
}

// dismiss takes a failed job out of the inbox. It returns the job only if there is no session to stop as well.
func (c command) dismiss(failed model.Job) (outcome api.Outcome, err error) {
	record, err := c.store.Session(failed.Name)
	if record.Name == "" {
		outcome.Jobs = job.Replies([]model.Job{failed})
	}
	if err != nil || failed.Seen {
		return outcome, err
	}
	failed.Seen = true
	if err := c.store.UpdateJob(failed); err != nil {
		return outcome, err
	}
	c.caller.Notice("the failure of job " + failed.Name + " has left the inbox")
	return outcome, nil
}

func everyJob(model.Job) bool { return true }

// pruneJobs forgets the jobs that have ended and whose session is gone.
func (s *supervisor) pruneJobs(before time.Time) error {
	jobs, err := s.store.Jobs()
	needed := map[string]bool{}
	for _, j := range jobs {
		needed[j.Name] = needed[j.Name] || j.Active()
	}
	for _, j := range jobs {
		if err != nil || needed[j.Name] {
			continue
		}
		var record model.Session
		if record, err = s.store.Session(j.Name); err == nil && record.Name == "" && j.EndedAt.Before(before) {
			err = errors.Join(s.store.ForgetSession(j.Name), s.store.ForgetMessages(j.Name), s.store.ForgetJob(j.ID))
		}
	}
	return err
}

func (s *supervisor) stallOf(job int64) string {
	if r := s.runtime.Load(); r != nil {
		return r.jobs.Stall(job)
	}
	return ""
}
