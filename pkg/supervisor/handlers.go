package supervisor

import (
	"context"

	"forge/pkg/api/wire"
	"forge/pkg/supervisor/session"
	"forge/pkg/workstation/control"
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
	control.Status.Handle(mux, s.statusAfterLoss)
	control.Logs.Handle(mux, s.logs)
	control.Follow.Handle(mux, s.follow)
	control.Down.Handle(mux, s.down)

	onEngine(s, mux, control.Run, admitted(restored(command.run)))
	onEngine(s, mux, control.Resume, admitted(retried(command.resume)))
	onEngine(s, mux, control.Find, command.find)
	onEngine(s, mux, control.Attach, command.attach)
	onEngine(s, mux, control.Shell, command.shell)
	onEngine(s, mux, control.Signal, command.signal)
	onEngine(s, mux, control.Stop, command.stop)
	onEngine(s, mux, control.Work, retried(command.work))
	onEngine(s, mux, control.Allow, command.allow)
	onEngine(s, mux, control.Watch, command.watch)
	onEngine(s, mux, control.Held, command.held)
	onEngine(s, mux, control.Auto, admitted(restored(command.auto)))
	onEngine(s, mux, control.Send, command.send)
	onEngine(s, mux, control.Doctor, command.checkUp)

	onForge(s, mux, control.Prune, restored(command.prune))
	onForge(s, mux, control.RunCheck, restored(command.check))
	onForge(s, mux, control.List, retried(command.list))
	onForge(s, mux, control.Open, restored(command.open))
	onForge(s, mux, control.PagePath, restored(command.pagePath))
	onEngine(s, mux, control.Pages, command.servePages)
	onForge(s, mux, control.Examine, retried(command.examine))
	onForge(s, mux, control.Pack, restored(command.pack))
	onForge(s, mux, control.Show, restored(command.show))
	onForge(s, mux, control.Judge, restored(command.judge))
	onForge(s, mux, control.Journal, restored(command.journal))
	onForge(s, mux, control.Conclude, restored(command.conclude))
	return mux
}

// statusAfterLoss asks the engine even where the state knows of nothing there.
func (s *supervisor) statusAfterLoss(ctx context.Context, conn *wire.Conn, request control.Request[control.Listing]) ([]control.SessionState, error) {
	if s.loss.Load() != nil {
		if on, err := s.use(ctx, request.Host); err == nil {
			s.tellStateLoss(ctx, session.Caller{Conn: conn}, on.engine)
		}
	}
	return s.status(ctx, conn, request)
}

func onEngine[In, Out any](s *supervisor, mux wire.Mux, op wire.Op[control.Request[In], Out], handler func(command, context.Context, In) (Out, error)) {
	op.Handle(mux, func(ctx context.Context, conn *wire.Conn, request control.Request[In]) (none Out, err error) {
		on, err := s.use(ctx, request.Host)
		if err != nil {
			return none, err
		}
		caller := session.Caller{Conn: conn}
		s.tellStateLoss(ctx, caller, on.engine)
		return handler(command{supervisor: s, runtime: on, caller: caller, from: request.Host, slug: request.Slug}, ctx, request.Args)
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
