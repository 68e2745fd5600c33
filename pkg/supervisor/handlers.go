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
	api.Status.Handle(mux, s.status)
	api.Inbox.Handle(mux, s.inbox)
	api.WatchInbox.Handle(mux, s.watchInbox)
	api.Summaries.Handle(mux, s.summaries)
	api.Logs.Handle(mux, s.logs)
	api.Follow.Handle(mux, s.follow)
	api.Down.Handle(mux, s.down)

	token, forgeReady := command.checkToken, command.prepareForge
	restored := func(c command, ctx context.Context) error { return c.restore(ctx, false) }
	retried := func(c command, ctx context.Context) error { return c.restore(ctx, true) }

	onEngine(s, mux, api.Run, command.run, token, restored, command.introduce)
	onEngine(s, mux, api.Resume, command.resume, token, retried)
	onEngine(s, mux, api.Find, command.describe)
	onEngine(s, mux, api.Attach, command.attach)
	onEngine(s, mux, api.Shell, command.shell)
	onEngine(s, mux, api.CopyIn, command.copyIn)
	onEngine(s, mux, api.CopyOut, command.copyOut)
	onEngine(s, mux, api.Preview, command.preview)
	onEngine(s, mux, api.Signal, command.signal)
	onEngine(s, mux, api.Stop, command.stop)
	onEngine(s, mux, api.Work, command.work, retried)
	onEngine(s, mux, api.Allow, command.allow)
	onEngine(s, mux, api.Watch, command.watch)
	onEngine(s, mux, api.Held, command.held)
	onEngine(s, mux, api.Auto, command.auto, token, restored, command.introduce)
	onEngine(s, mux, api.RunSetup, command.setUp, forgeReady, restored, command.introduce)
	onEngine(s, mux, api.Earlier, command.earlier, forgeReady, restored)
	onEngine(s, mux, api.Linked, command.linked, forgeReady, restored)
	onEngine(s, mux, api.ImportBase, command.importBase, forgeReady, restored, command.introduce)
	onEngine(s, mux, api.AddTwins, command.addTwins, forgeReady, restored)
	onEngine(s, mux, api.Sync, command.sync, forgeReady, retried)
	onEngine(s, mux, api.Send, command.send)
	onEngine(s, mux, api.Doctor, command.diagnose)

	onEngine(s, mux, api.Prune, command.prune, forgeReady, restored)
	onEngine(s, mux, api.RunCheck, command.check, forgeReady, restored)
	onEngine(s, mux, api.CheckCommit, command.checkCommit, forgeReady, restored)
	onEngine(s, mux, api.List, command.list, forgeReady, retried)
	onEngine(s, mux, api.PagePath, command.pagePath, forgeReady, restored)
	onEngine(s, mux, api.Pages, command.servePages)
	onEngine(s, mux, api.Details, command.details, forgeReady, restored)
	onEngine(s, mux, api.Examine, command.examine, forgeReady, retried)
	onEngine(s, mux, api.Survey, command.survey, forgeReady, retried)
	onEngine(s, mux, api.Pack, command.pack, forgeReady, restored)
	onEngine(s, mux, api.Carriers, command.carriers, forgeReady, restored)
	onEngine(s, mux, api.AddCarrier, command.addCarrier, forgeReady, restored)
	onEngine(s, mux, api.Show, command.show, forgeReady, restored)
	onEngine(s, mux, api.Judge, command.judge, forgeReady, restored)
	onEngine(s, mux, api.HandOver, command.handOver, forgeReady, restored)
	onEngine(s, mux, api.Journal, command.journal, forgeReady, restored)
	onEngine(s, mux, api.CreateIssue, command.createIssue, forgeReady, restored)
	onEngine(s, mux, api.Close, command.closeItem, forgeReady, restored)
	onEngine(s, mux, api.Reopen, command.reopenItem, forgeReady, restored)
	onEngine(s, mux, api.ListBases, command.listBases, token)
	onEngine(s, mux, api.Conclude, command.conclude, forgeReady, restored)
	return mux
}

// onEngine answers op on the command's engine. The steps of before run first, in order, and any can fail the call.
func onEngine[In, Out any](
	s *supervisor, mux wire.Mux, op wire.Op[api.Request[In], Out],
	handler func(command, context.Context, In) (Out, error), before ...func(command, context.Context) error,
) {
	op.Handle(mux, func(ctx context.Context, conn *wire.Conn, request api.Request[In]) (none Out, err error) {
		on, err := s.use(ctx, request.Host)
		if err != nil {
			return none, err
		}
		c := command{supervisor: s, runtime: on, caller: session.Caller{Conn: conn}, from: request.Host, slug: request.Slug}
		s.tellStateLoss(ctx, c.caller, on.engine)
		for _, step := range before {
			if err := step(c, ctx); err != nil {
				return none, err
			}
		}
		return handler(c, ctx, request.Args)
	})
}

// checkToken checks the user's token before a command that needs their forge.
func (c command) checkToken(ctx context.Context) error { return c.forge.CheckToken(ctx, c.from.Forge) }

// prepareForge also makes sure of the forge's image, which an upgrade or a clean-up of the engine may have made anew
// or removed, and takes the verdicts that were given in the pages of a forge that the user runs.
func (c command) prepareForge(ctx context.Context) error {
	if err := c.checkToken(ctx); err != nil {
		return err
	}
	if err := c.sessions.Planner.PrepareForge(ctx, c.caller, c.from.Images); err != nil {
		return err
	}
	return c.review.Gather(ctx, c.slug)
}
