package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/agent"
)

// view is how a caller's view of the agent has ended.
type view struct {
	exit guestapi.Exit
	err  error
}

// command works out the agent's command line and input. A task takes along the messages that wait.
func (o *owner) command() error {
	run, record := o.start, o.record()
	p, place := run.plan, run.plan.place(workplaceOf(record))
	if names := p.overridden(record.Env); len(names) > 0 {
		run.caller.Notice("left out, because forge sets them in a sandbox: " + nameSome(names))
	}
	unattended := guestapi.Unattended{Delivery: p.Turn.Delivery}
	if delivery := unattended.Delivery; delivery != nil && !delivery.HasPR {
		delivery.Branch = record.Branch
	}
	if p.Task != nil && p.Program.NeedsModel {
		task, _ := o.mail.appendTo(withNews(agent.SpellOut(p.Program, *p.Task, place, p.Own), run.refs))
		resuming, err := agent.Resuming(p.Program, place)
		if err != nil {
			return err
		}
		p.Task, unattended.FollowUp = &task, agent.FollowUp(p.Program, slices.Concat(resuming, p.Args))
	}
	process := agent.Process(p.Program, p.Task, slices.Concat(run.resuming, p.Args), p.Piped)
	process.Dir, process.Env, process.Terminal, process.Detached = record.Dir, record.Env, p.Terminal, p.Detached
	if p.Turn.ID != "" && !p.Program.NeedsModel {
		process.Input = new("")
		*process.Input, run.given = o.mail.appendTo(withNews(p.Turn.Input, run.refs))
	}
	if p.Detached && p.Terminal == nil {
		process.Input = cmp.Or(process.Input, new(""))
	}
	if unattended == (guestapi.Unattended{}) {
		process.Subfolder = p.Subfolder
	} else {
		unattended.Subfolder = p.Subfolder
		encoded, _ := json.Marshal(unattended)
		process.Args = append([]string{guestapi.Program, "attend", string(encoded)}, process.Args...)
	}
	run.process = process
	return nil
}

// launch is the work of launching. The call that starts the agent goes on as the caller's view of it.
func (o *owner) launch() error {
	run, record := o.start, o.record()
	// The record is stored as running, so a stop that comes too late for the attempt finds the session.
	if err := run.attempt.commit(); err != nil {
		return err
	}
	o.noteStart(run.plan)
	answered := make(chan error, 1)
	exchange, leave := o.viewOf(run.caller)
	relayOutput, started := exchange.OnFrame, false
	exchange.OnFrame = func(ctx context.Context, guest *wire.Conn, frame wire.Frame) error {
		if !started {
			started = true
			answered <- nil
			if err := run.caller.started(record); err != nil {
				return err
			}
		}
		return relayOutput(ctx, guest, frame)
	}
	go func() {
		exit, err := sandbox.Call(run.viewing, o.box, guestapi.Launch, run.process, exchange)
		leave()
		if !started {
			answered <- cmp.Or(err, sandbox.ErrNoTunnel)
		}
		run.viewed <- view{exit, err}
	}()
	select {
	case err := <-answered:
		if err != nil {
			return fmt.Errorf("cannot start the agent: %w", err)
		}
		o.mail.delivered(run.given...)
	case <-o.working.Done():
		// The guest may have started it, so the session ends as one that ran.
	}
	run.ranAs.Store(&record)
	return nil
}

// follow waits until a run's agent has started or failed to, and then stays with it as Attach does. If the run has no owner, err says why.
func (m *Manager) follow(ctx context.Context, run *start, o *owner, err error) (Outcome, error) {
	spare := run.spare.box
	if spare != nil && (o == nil || o.box != spare) {
		go m.pool.Drop(m.open, spare)
		spare = nil
	}
	if o == nil {
		return Outcome{}, run.attempt.explain(err)
	}
	// The owner uses the caller's connection until then, and its work ends with ctx.
	lasting := context.WithoutCancel(ctx)
	_ = o.reach(lasting, running)
	record := run.ranAs.Load()
	if record == nil {
		_ = o.awaitRemoval(lasting)
		if spare != nil {
			m.pool.Abandon(spare) // The owner discards it. If that fails, the record of a resume may not lead to it.
		}
		return Outcome{}, o.err()
	}
	// These wait until now, so that they cost the start no time.
	if spare != nil {
		m.pool.Keep(spare)
	}
	at := workplaceOf(*record)
	at.refs = run.refs
	hurry := run.spare.renew(at, run.result)
	defer hurry()
	ended := <-run.viewed
	if run.plan.Detached {
		return Outcome{Session: *record}, nil
	}
	return o.afterViewing(ctx, run.caller, ended, false)
}

func (o *owner) noteStart(p plan) {
	reason := "started in " + p.image
	if p.Model != "" {
		reason += ", with the model " + p.Model
	}
	if p.Plan {
		reason += ", to plan only"
	}
	actor := model.ByUser
	if p.Turn.ID != "" {
		actor = model.ByForge
	}
	o.note(actor, model.EventSession, model.Allow, p.Agent, reason)
	if p.server.Anthropic {
		o.note(model.ByUser, model.EventGrant, model.Allow, p.server.URL, "--claude")
	} else if leavesMachine(p.server) {
		o.note(model.ByUser, model.EventGrant, model.Allow, p.server.URL, "the model's server")
	}
	for _, name := range p.Given.SecretNames() {
		o.note(model.ByUser, model.EventGrant, model.Allow, name, "--allow-secret")
	}
}
