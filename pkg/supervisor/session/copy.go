package session

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// CopyOut passes the caller a file or a folder of a session's. The caller checks what it gets.
func (m *Manager) CopyOut(ctx context.Context, caller Caller, name, source string) error {
	o, err := m.copying(ctx, name)
	if err != nil {
		return err
	}
	source = inSandbox(o.record().Dir, source)
	sent := &counter{caller: caller, step: "copying", reported: time.Now()}
	_, err = sandbox.Call(ctx, o.box, guestapi.CopyOut, source, wire.Exchange{
		OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
			_, _ = sent.Write(frame.Payload)
			return caller.send(wire.Data, frame.Payload)
		},
	})
	if sent.total > 0 {
		o.note(model.ByUser, model.EventCopy, model.Allow, source, "out")
	}
	return explainCopy(err)
}

// CopyIn passes a session the file or folder that the caller sends.
func (m *Manager) CopyIn(ctx context.Context, caller Caller, name string, request api.CopyInRequest) (reply guestapi.CopyReply, err error) {
	o, err := m.copying(ctx, name)
	if err != nil {
		return reply, err
	}
	// The sandbox sees all that it is sent, whatever it then answers, so the record comes first.
	for _, allowed := range request.Allowed {
		if err := o.update(func(record *model.Session) { record.Secrets = withOnce(record.Secrets, allowed) }); err != nil {
			return reply, err
		}
		o.note(model.ByUser, model.EventGrant, model.Allow, allowed, "--allow-secret")
	}
	request.Dir = o.record().Dir
	request.Path = inSandbox(request.Dir, request.Path)
	o.note(model.ByUser, model.EventCopy, model.Allow, request.Path, "in, from "+request.Source)
	if err := o.services.Audit.Flush(); err != nil {
		return reply, err
	}
	reply, err = sandbox.Call(ctx, o.box, guestapi.CopyIn, request.CopyRequest, wire.Exchange{
		Feed: func(ctx context.Context, guest *wire.Conn) error {
			return guest.SendStream(caller.counting("copying", caller.Conn.ReceiveStream(ctx)))
		},
	})
	return reply, explainCopy(err)
}

func (m *Manager) copying(ctx context.Context, name string) (*owner, error) {
	o, err := m.running(ctx, name)
	if err != nil {
		return nil, problem.New(err.Error()+", so it has no sandbox", "`forge checkout "+name+"` brings its saved work. "+
			"`forge resume "+name+" -d` gives it a sandbox again.")
	}
	return o, nil
}

// inSandbox does not clean a path, because a slash at its end asks for a folder.
func inSandbox(checkout, typed string) string {
	switch {
	case path.IsAbs(typed):
		return typed
	case typed == "~" || strings.HasPrefix(typed, "~/"):
		return guestapi.Home + typed[1:]
	}
	return checkout + "/" + typed
}

func explainCopy(err error) error {
	if errors.Is(err, sandbox.ErrNoTunnel) {
		return problem.Wrap(err, "the copy was cut off", "See `forge status --all`.")
	}
	return err
}
