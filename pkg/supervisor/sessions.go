package supervisor

import (
	"context"
	"errors"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/job"
	"forge/pkg/supervisor/session"
)

func (c command) run(ctx context.Context, start api.StartRequest) (api.Outcome, error) {
	outcome, err := c.sessions.Start(ctx, c.caller, c.from.Images, c.slug, start)
	return c.reply(ctx, outcome), err
}

func (c command) resume(ctx context.Context, request api.ResumeRequest) (api.Outcome, error) {
	outcome, err := c.sessions.Resume(ctx, c.caller, c.from.Images, request)
	return c.reply(ctx, outcome), err
}

// reply adds what an ended session opened. Its exit code matters more, so a failure here is only a notice.
func (c command) reply(ctx context.Context, outcome session.Outcome) api.Outcome {
	record := outcome.Session
	reply := api.Outcome{Session: api.SessionOf(record), Displaced: outcome.Displaced, Interrupted: outcome.Interrupted}
	if record.Name == "" || record.State == model.Running {
		return reply
	}
	unread, err := c.store.Messages(record.Name)
	reply.Unread = len(unread)
	if err == nil {
		reply.Items, err = c.review.OpenedBy(ctx, record)
	}
	if err != nil {
		c.caller.Notice("cannot list the session's PRs: " + err.Error())
	}
	return reply
}

func (c command) describe(_ context.Context, name string) (api.Session, error) {
	record, err := c.find(name)
	return api.SessionOf(record), err
}

func (c command) find(name string) (model.Session, error) {
	return session.Find(c.store, c.slug, name)
}

func (c command) attach(ctx context.Context, request api.AttachRequest) (api.Outcome, error) {
	record, err := c.find(request.Session)
	if err != nil {
		return api.Outcome{}, err
	}
	outcome, err := c.sessions.Attach(ctx, c.caller, record.Name, request)
	return c.reply(ctx, outcome), err
}

func (c command) shell(ctx context.Context, request api.ExecRequest) (guestapi.Exit, error) {
	record, err := c.find(request.Session)
	if err != nil {
		return guestapi.Exit{}, err
	}
	return c.sessions.Shell(ctx, c.caller, record.Name, request)
}

func (c command) signal(ctx context.Context, request api.SignalRequest) (wire.None, error) {
	record, err := c.find(request.Session)
	if err == nil {
		err = c.sessions.Signal(ctx, record.Name, request.Signal)
	}
	return wire.None{}, err
}

func (c command) stop(ctx context.Context, name string) (api.Outcome, error) {
	if name == api.EveryStart {
		jobs, err := c.jobs.Stop(ctx, everyJob)
		cancelled, cancelErr := c.sessions.CancelStarts(ctx)
		return api.Outcome{Cancelled: cancelled, Jobs: job.Replies(jobs)}, errors.Join(err, cancelErr)
	}
	if outcome, err := c.stopJob(ctx, name); len(outcome.Jobs) > 0 || err != nil {
		return outcome, err
	}
	// Starts come first, so that one which gets away is found running.
	cancelled, err := c.sessions.CancelStart(ctx, c.slug, name)
	if err != nil {
		return api.Outcome{}, err
	}
	record, err := c.find(name)
	if len(cancelled) > 0 && (record.Name != name || record.State != model.Running) {
		return api.Outcome{Cancelled: cancelled}, nil
	}
	if err == nil && record.Name != name {
		cancelled, err = c.sessions.CancelStart(ctx, c.slug, record.Name) // A resume, named by a prefix.
	}
	if err != nil {
		return api.Outcome{}, err
	}
	outcome, err := c.sessions.Stop(ctx, record.Name)
	// A restore can take long, so the agent is stopped first.
	if err == nil && outcome.Session.Workspace == model.WorkspaceUnsaved && c.backup.Lost(record.ForgeSlug) && c.slug == record.Slug {
		if err = c.restore(ctx, false); err == nil {
			outcome, err = c.sessions.Stop(ctx, record.Name)
		}
	}
	reply := c.reply(ctx, outcome)
	reply.Cancelled = cancelled
	return reply, err
}

func (c command) work(ctx context.Context, request api.WorkRequest) (api.SessionWork, error) {
	record, err := c.find(request.Session)
	if err != nil {
		return api.SessionWork{}, err
	}
	return c.sessions.Work(ctx, c.caller, record.Name, request.Save)
}

// introducedSetting is the engine or cluster that the user has been told about.
const introducedSetting model.Setting[string] = "introduced engine"

// introduce tells the user once what their sandboxes run on.
func (c command) introduce(context.Context) error {
	address := c.provider.Address()
	if known, err := introducedSetting.Get(c.store); known == address || err != nil {
		return err
	}
	c.caller.Notice(c.provider.Traits().Introduction)
	return introducedSetting.Set(c.store, address)
}

func (c command) allow(ctx context.Context, change api.AllowRequest) (wire.None, error) {
	record, err := c.find(change.Session)
	if err == nil {
		err = c.sessions.Allow(ctx, c.caller, record.Name, change)
	}
	return wire.None{}, err
}

func (c command) watch(ctx context.Context, name string) (none wire.None, _ error) {
	var sent api.Wants
	for range c.store.Stream.Changes(ctx, events.Session(name)) {
		wants, running := c.sessions.Wants(name)
		if !running {
			return none, nil
		}
		if !slices.Equal(wants.Held, sent.Held) || !slices.Equal(wants.Refused, sent.Refused) {
			if err := wire.SendValue(c.caller.Conn, wire.Data, wants); err != nil {
				return none, err
			}
			sent = wants
		}
	}
	return none, ctx.Err()
}

func (c command) held(context.Context, wire.None) (map[string][]grant.Grant, error) {
	held := map[string][]grant.Grant{}
	for _, name := range c.sessions.Owned() {
		wants, _ := c.sessions.Wants(name)
		held[name] = wants.Held
	}
	return held, nil
}
