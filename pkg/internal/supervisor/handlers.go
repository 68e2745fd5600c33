package supervisor

import (
	"context"

	"forge/pkg/internal/protocol/control"
	"forge/pkg/internal/protocol/wire"
	"forge/pkg/internal/supervisor/session"
)

// command is one call from the CLI, on an engine that answers.
type command struct {
	*supervisor
	*runtime
	caller session.Caller
	from   control.Host
	slug   string
}

func (s *supervisor) handlers(self control.Identity) wire.Mux {
	mux := wire.Mux{}
	control.Hello.Handle(mux, func(context.Context, *wire.Conn, wire.None) (control.Identity, error) { return self, nil })
	control.Retire.Handle(mux, func(context.Context, *wire.Conn, wire.None) (wire.None, error) {
		s.exit()
		return wire.None{}, nil
	})
	control.Status.Handle(mux, s.status)
	control.Logs.Handle(mux, s.logs)
	control.Follow.Handle(mux, s.follow)
	control.Down.Handle(mux, s.down)

	onEngine(s, mux, control.Run, admitted(command.run))
	onEngine(s, mux, control.Resume, admitted(command.resume))
	onEngine(s, mux, control.Find, command.find)
	onEngine(s, mux, control.Attach, command.attach)
	onEngine(s, mux, control.Shell, command.shell)
	onEngine(s, mux, control.Signal, command.signal)
	onEngine(s, mux, control.Stop, command.stop)
	onEngine(s, mux, control.Work, command.work)
	onEngine(s, mux, control.Allow, command.allow)
	onEngine(s, mux, control.Watch, command.watch)
	onEngine(s, mux, control.Held, command.held)
	onEngine(s, mux, control.Auto, admitted(command.auto))
	onEngine(s, mux, control.Send, command.send)
	onEngine(s, mux, control.Doctor, command.checkUp)

	onForge(s, mux, control.Prune, command.prune)
	onForge(s, mux, control.RunCheck, command.check)
	onForge(s, mux, control.List, command.list)
	onForge(s, mux, control.Open, command.open)
	onForge(s, mux, control.PagePath, command.pagePath)
	onEngine(s, mux, control.Pages, command.servePages)
	onForge(s, mux, control.Examine, command.examine)
	onForge(s, mux, control.Pack, command.pack)
	onForge(s, mux, control.Show, command.show)
	onForge(s, mux, control.Judge, command.judge)
	onForge(s, mux, control.Journal, command.journal)
	onForge(s, mux, control.Conclude, command.conclude)
	return mux
}

func onEngine[In, Out any](s *supervisor, mux wire.Mux, op wire.Op[control.Request[In], Out], handler func(command, context.Context, In) (Out, error)) {
	op.Handle(mux, func(ctx context.Context, conn *wire.Conn, request control.Request[In]) (none Out, err error) {
		on, err := s.use(ctx, request.Host)
		if err != nil {
			return none, err
		}
		return handler(command{supervisor: s, runtime: on, caller: session.Caller{Conn: conn}, from: request.Host, slug: request.Slug}, ctx, request.Args)
	})
}

// onForge also makes sure of the forge's image, which an upgrade or a clean-up of the engine may have made anew or removed,
// and takes the verdicts that were given in the pages of a forge that the user runs.
func onForge[In, Out any](s *supervisor, mux wire.Mux, op wire.Op[control.Request[In], Out], handler func(command, context.Context, In) (Out, error)) {
	onEngine(s, mux, op, admitted(func(c command, ctx context.Context, in In) (none Out, err error) {
		if err := c.sessions.ReadyForge(ctx, c.caller, c.from.Images); err != nil {
			return none, err
		}
		if err := c.desk.Gather(ctx, c.slug); err != nil {
			return none, err
		}
		return handler(c, ctx, in)
	}))
}
