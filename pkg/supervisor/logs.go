package supervisor

import (
	"context"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/supervisor/session"
)

// logs needs no engine: the record outlives every container.
func (s *supervisor) logs(ctx context.Context, conn *wire.Conn, request api.Request[api.LogsRequest]) (none wire.None, err error) {
	found, err := s.choose(request.Slug, request.Args.Session)
	warned := false
	for position := int64(0); err == nil; {
		// Read before the events, so that those of its end are not missed.
		var active bool
		if active, err = s.isActive(found.Name); err != nil {
			break
		}
		if failure := s.audit.Flush(); failure != nil && !warned {
			session.Caller{Conn: conn}.Notice("the newest events are missing: " + failure.Error())
			warned = true
		}
		var events []model.Event
		events, position, err = s.store.Events(found.Name, position)
		for _, event := range events {
			if err == nil {
				err = wire.SendValue(conn, wire.Data, event)
			}
		}
		if len(events) > 0 {
			continue
		}
		if !request.Args.Follow || !active {
			break
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
	return none, err
}

func (s *supervisor) isActive(name string) (bool, error) {
	record, err := s.store.Session(name)
	if err != nil || record.State == model.Running {
		return true, err
	}
	jobs, err := s.store.ActiveJobs()
	return slices.ContainsFunc(jobs, func(job model.Job) bool { return job.Name == name }), err
}
