package supervisor

import (
	"context"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/events"
	"forge/pkg/supervisor/session"
)

// logs needs no engine: the audit log outlives every container.
func (s *supervisor) logs(ctx context.Context, conn *wire.Conn, request api.Request[api.LogsRequest]) (none wire.None, err error) {
	found, err := s.choose(request.Slug, request.Args.Session)
	if err != nil {
		return none, err
	}
	name, position, warned := found.Name, int64(0), false
	for range s.store.Stream.Changes(ctx, events.Log(name), events.Session(name), events.Jobs()) {
		// Read before the events, so that those of its end are not missed.
		active, err := s.isActive(name)
		if err != nil {
			return none, err
		}
		// A write that fails is a change too, so only the first is waited for.
		if !warned {
			if failure := s.audit.Flush(); failure != nil {
				session.Caller{Conn: conn}.Notice("the newest events are missing: " + failure.Error())
				warned = true
			}
		}
		position, err = s.sendEvents(conn, name, position)
		if err != nil || !request.Args.Follow || !active {
			return none, err
		}
	}
	return none, ctx.Err()
}

// sendEvents sends a session's events after a position, and returns the position that follows them.
func (s *supervisor) sendEvents(conn *wire.Conn, name string, position int64) (int64, error) {
	for {
		entries, next, err := s.store.Events(name, position)
		if len(entries) == 0 || err != nil {
			return position, err
		}
		for _, entry := range entries {
			if err := wire.SendValue(conn, wire.Data, entry); err != nil {
				return position, err
			}
		}
		position = next
	}
}

func (s *supervisor) isActive(name string) (bool, error) {
	record, err := s.store.Session(name)
	if err != nil || record.State == model.Running {
		return true, err
	}
	jobs, err := s.store.ActiveJobs()
	return slices.ContainsFunc(jobs, func(job model.Job) bool { return job.Name == name || (job.Attempts > 0 && job.HasHad(name)) }), err
}
