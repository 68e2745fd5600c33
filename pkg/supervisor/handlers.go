package supervisor

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/supervisor/session"
)

// command is one call from the CLI, on an engine that answers.
type command struct {
	*supervisor
	*runtime
	caller session.Caller
	from   api.Host
	slug   string
}

func (s *supervisor) handlers(self api.Identity) wire.Mux {
	mux := wire.Mux{}
	api.Hello.Handle(mux, func(context.Context, *wire.Conn, wire.None) (api.Identity, error) { return self, nil })
	api.Retire.Handle(mux, func(context.Context, *wire.Conn, wire.None) (wire.None, error) {
		s.exit()
		return wire.None{}, nil
	})
	api.Status.Handle(mux, s.statusAfterLoss)
	api.Logs.Handle(mux, s.logs)
	api.Follow.Handle(mux, s.follow)
	api.Down.Handle(mux, s.down)

	onEngine(s, mux, api.Run, withToken(restored(command.run)))
	onEngine(s, mux, api.Resume, withToken(retried(command.resume)))
	onEngine(s, mux, api.Find, command.describe)
	onEngine(s, mux, api.Attach, command.attach)
	onEngine(s, mux, api.Shell, command.shell)
	onEngine(s, mux, api.Signal, command.signal)
	onEngine(s, mux, api.Stop, command.stop)
	onEngine(s, mux, api.Work, retried(command.work))
	onEngine(s, mux, api.Allow, command.allow)
	onEngine(s, mux, api.Watch, command.watch)
	onEngine(s, mux, api.Held, command.held)
	onEngine(s, mux, api.Auto, withToken(restored(command.auto)))
	onEngine(s, mux, api.Send, command.send)
	onEngine(s, mux, api.Doctor, command.diagnose)

	onForge(s, mux, api.Prune, restored(command.prune))
	onForge(s, mux, api.RunCheck, restored(command.check))
	onForge(s, mux, api.List, retried(command.list))
	onForge(s, mux, api.Open, restored(command.open))
	onForge(s, mux, api.PagePath, restored(command.pagePath))
	onEngine(s, mux, api.Pages, command.servePages)
	onForge(s, mux, api.Examine, retried(command.examine))
	onForge(s, mux, api.Pack, restored(command.pack))
	onForge(s, mux, api.Show, restored(command.show))
	onForge(s, mux, api.Judge, restored(command.judge))
	onForge(s, mux, api.Journal, restored(command.journal))
	onForge(s, mux, api.Conclude, restored(command.conclude))
	return mux
}

// statusAfterLoss asks the engine even where the state knows of nothing there.
func (s *supervisor) statusAfterLoss(ctx context.Context, conn *wire.Conn, request api.Request[api.StatusRequest]) ([]api.SessionState, error) {
	if s.loss.Load() != nil {
		if on, err := s.use(ctx, request.Host); err == nil {
			s.tellStateLoss(ctx, session.Caller{Conn: conn}, on.engine)
		}
	}
	return s.status(ctx, conn, request)
}

func onEngine[In, Out any](s *supervisor, mux wire.Mux, op wire.Op[api.Request[In], Out], handler func(command, context.Context, In) (Out, error)) {
	op.Handle(mux, func(ctx context.Context, conn *wire.Conn, request api.Request[In]) (none Out, err error) {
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
func onForge[In, Out any](s *supervisor, mux wire.Mux, op wire.Op[api.Request[In], Out], handler func(command, context.Context, In) (Out, error)) {
	onEngine(s, mux, op, withToken(func(c command, ctx context.Context, in In) (none Out, err error) {
		if err := c.sessions.Planner.PrepareForge(ctx, c.caller, c.from.Images); err != nil {
			return none, err
		}
		if err := c.review.Gather(ctx, c.slug); err != nil {
			return none, err
		}
		return handler(c, ctx, in)
	}))
}
