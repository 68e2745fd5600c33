package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

func (c command) copyOut(ctx context.Context, request api.CopyOutRequest) (wire.None, error) {
	record, err := c.find(request.Session)
	if err == nil {
		err = c.sessions.CopyOut(ctx, c.caller, record.Name, request.Path)
	}
	return wire.None{}, err
}

func (c command) copyIn(ctx context.Context, request api.CopyInRequest) (guestapi.CopyReply, error) {
	record, err := c.find(request.Session)
	if err != nil {
		return guestapi.CopyReply{}, err
	}
	return c.sessions.CopyIn(ctx, c.caller, record.Name, request)
}
