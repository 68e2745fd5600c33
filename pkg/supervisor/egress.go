package supervisor

import (
	"context"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor/events"
)

func (c command) allow(ctx context.Context, change api.AllowRequest) (wire.None, error) {
	record, err := c.find(ctx, change.Session)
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
