package supervisor

import (
	"context"
	"time"

	"forge/pkg/internal/control"
	"forge/pkg/internal/session"
	"forge/pkg/internal/store"
	"forge/pkg/internal/wire"
)

// logs needs no engine: the record outlives every container.
func (s *supervisor) logs(ctx context.Context, conn *wire.Conn, request control.Request[control.Reading]) (none wire.None, err error) {
	found, err := session.Find(s.store, request.Slug, request.Args.Session)
	for position := int64(0); err == nil; {
		// Read before the events, so that those of its end are not missed.
		if found, err = s.store.Session(found.Name); err != nil {
			break
		}
		s.book.Flush()
		var events []store.Event
		events, position, err = s.store.Events(found.Name, position)
		for _, event := range events {
			if err == nil {
				err = wire.SendValue(conn, wire.Data, event)
			}
		}
		if len(events) > 0 {
			continue
		}
		if !request.Args.Follow || found.State != store.Running {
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
