package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/sleep"
	"forge/pkg/api/wire"
	"forge/pkg/model/grant"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/terminal"
)

// watchDelay spares a short command a second call.
const watchDelay = 300 * time.Millisecond

// grantWatch tells the user at a view what the session wants, and takes their answers.
type grantWatch struct {
	view *view
	link control.Link
	// told is what the user has been shown, so that it is shown once.
	told api.Wants
	// asking is the question on the screen, which withdraw takes down. answered gets a value when it is down.
	asking   grant.Grant
	withdraw context.CancelFunc
	answered chan error
}

// silentReporter drops the supervisor's notices, which would break into the agent's screen.
type silentReporter struct{}

func (silentReporter) Notice(string)   {}
func (silentReporter) Progress(string) {}

// watchGrants returns once ctx has ended and no question is on the screen.
func (v *view) watchGrants(ctx context.Context) {
	select {
	case <-v.started:
	case <-ctx.Done():
		return
	}
	// An agent at a terminal shows its own refusals.
	if v.bridge == nil || (v.session.OnTerminal && v.session.Egress.Approval != grant.Manual) {
		return
	}
	w := &grantWatch{view: v, link: v.link, answered: make(chan error)}
	w.link.Reporter = silentReporter{}
	updates := make(chan api.Wants)
	go w.listen(ctx, updates)
	for wants := (api.Wants{}); ctx.Err() == nil || w.withdraw != nil; w.show(ctx, wants) {
		done := ctx.Done()
		if w.withdraw != nil {
			done = nil // The question ends with ctx, and puts the screen back first.
		}
		select {
		case wants = <-updates:
		case err := <-w.answered:
			w.withdraw()
			w.withdraw = nil
			if err != nil && !errors.Is(err, context.Canceled) {
				reportError(v.console, err)
			}
		case <-done:
		}
	}
}

// listen calls again when the supervisor is replaced.
func (w *grantWatch) listen(ctx context.Context, updates chan<- api.Wants) {
	onFrame := func(frame wire.Frame) error {
		wants, err := wire.Value[api.Wants](frame)
		select {
		case updates <- wants:
		case <-ctx.Done():
		}
		return err
	}
	for sleep.For(ctx, watchDelay) {
		_, _ = control.Converse(ctx, w.link, api.Watch, w.view.session.Name, nil, onFrame)
		select {
		case updates <- api.Wants{}:
		case <-ctx.Done():
		}
	}
}

func (w *grantWatch) show(ctx context.Context, wants api.Wants) {
	name := w.view.session.Name
	if w.withdraw != nil && !slices.Contains(wants.Held, w.asking) {
		w.withdraw()
	}
	w.told.Held = slices.DeleteFunc(w.told.Held, func(told grant.Grant) bool { return !slices.Contains(wants.Held, told) })
	for _, wanted := range wants.Held {
		if w.withdraw != nil || ctx.Err() != nil || slices.Contains(w.told.Held, wanted) {
			continue
		}
		w.told.Held = append(w.told.Held, wanted)
		if !w.canAsk() {
			w.view.console.Notice(waitingNotice(name, wanted))
			continue
		}
		var question context.Context
		question, w.withdraw = context.WithCancel(ctx)
		w.asking = wanted
		go func() { w.answered <- w.ask(ctx, question, wanted) }()
	}
	for _, wanted := range wants.Refused {
		if w.withdraw == nil && !w.view.session.OnTerminal && !slices.Contains(w.told.Refused, wanted) {
			w.told.Refused = append(w.told.Refused, wanted)
			w.view.console.Notice("the agent was not allowed " + wanted.Purpose() + ". " + allowCommand(name, wanted) + " allows it")
		}
	}
}

// canAsk is false while the agent reads the terminal a line at a time.
func (w *grantWatch) canAsk() bool {
	return w.view.console.Interactive() && (w.view.session.OnTerminal || !w.view.feedsInput())
}

func (w *grantWatch) ask(ctx, question context.Context, wanted grant.Grant) error {
	name := w.view.session.Name
	answer := w.view.bridge.Ask(question, "forge: the agent asks "+wanted.Purpose()+".\nIf you leave this open, "+
		allowCommand(name, wanted)+" answers it later.\nAllow "+wanted.String()+" for this session?")
	if answer == terminal.Later {
		return nil
	}
	if !w.view.session.OnTerminal {
		w.view.console.Notice("you have said " + string(answer) + " to " + wanted.String())
	}
	request := api.AllowRequest{Session: name, Grants: []grant.Grant{wanted}, Deny: answer == terminal.No}
	return sendGrants(ctx, w.link, w.view.session.Path, request)
}

func waitingNotice(session string, wanted grant.Grant) string {
	return "the agent is waiting " + wanted.Purpose() + ". Answer with " + allowCommand(session, wanted) + ", or add --deny"
}

func allowCommand(session string, wanted grant.Grant) string {
	return "`forge allow " + session + " " + wanted.String() + "`"
}
