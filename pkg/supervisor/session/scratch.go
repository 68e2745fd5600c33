package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox"
	"forge/pkg/text/checklog"
)

const (
	maxOutput   = 64 * units.MiB
	lostSandbox = "lost its sandbox, perhaps for want of memory (--memory)"
	// commandScript gives the command one pipe, which keeps its two streams in order.
	// It takes the agent off the PATH, so that it makes no difference whose spare a check has taken.
	commandScript = `export PATH=${PATH#/opt/forge/agent/path:} FORGE_AGENT_PATH=
git ls-files --stage | sed -n 's/^160000 [^\t]*\t//p' | while read -r path; do
	[ -e "$path/.git" ] || echo "forge: the submodule $path is empty, because the user's checkout does not have it at the commit that is pinned here"
done
exec bash -c -- "$0" 2>&1`
)

var (
	errTooSlow = errors.New("too slow")
	errFloods  = errors.New("flood")
)

// scratch runs checks, set-ups and probes. Each gets a box of its own, and no session.
type scratch struct {
	services *Services
	pool     *sandbox.Pool
	doors    *doors
	attempts attempts
	open     context.Context
}

// inBox runs use with a box that is not started yet, and then discards the box.
func (s *scratch) inBox(ctx context.Context, purpose string, use func(context.Context, *sandbox.Box) error) error {
	return s.inChosenBox(ctx, purpose, func(context.Context) (*sandbox.Box, error) { return nil, nil }, use)
}

// inChosenBox is inBox in a scratch box that choose returns, if it does. Discarding can take seconds, so only the attempt waits for it.
func (s *scratch) inChosenBox(
	ctx context.Context, purpose string, choose func(context.Context) (*sandbox.Box, error), use func(context.Context, *sandbox.Box) error,
) error {
	attempt := s.attempts.begin(ctx, "", purpose)
	box, err := choose(attempt.ctx)
	if err == nil && box == nil {
		box, err = s.pool.Scratch(uniqueName(purpose))
	}
	if err != nil {
		defer attempt.end()
		return attempt.explain(err)
	}
	defer func() {
		attempt.cancel(nil)
		go guarded(func() {
			defer attempt.end()
			s.pool.Drop(s.open, box)
		})()
	}()
	if err := use(attempt.ctx, box); err != nil {
		return attempt.explain(err)
	}
	return nil
}

func uniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

// errand is a checkout whose box reaches neither a model nor the forge.
type errand struct {
	box    *sandbox.Box
	caller Caller
	plan   plan
	at     workplace
	// author is the session whose audit log gets what the box asks of the internet, if any.
	author string
	// wanted, if set, is told the grant that would have allowed a refused request.
	wanted func(grant.Grant)
	// guestapi.Checkout explains this.
	committed bool
}

// checkOut fills an errand's box, notes the user's refs in it, and runs use with the environment. The context ends if the box outgrows its disk.
func (s *scratch) checkOut(ctx context.Context, e *errand, use func(ctx context.Context, env []string) error) error {
	var measuring sync.WaitGroup
	defer measuring.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	exceeded := func(limit *gateway.Exceeded) { stop(limit) }
	env, err := filling{
		services: s.services, box: e.box, plan: e.plan, caller: e.caller, committed: e.committed,
		locate: func(ctx context.Context) (*gitea.Repository, workplace, error) {
			repo, err := s.services.Forge.Repository(ctx, e.at.from.ForgeSlug)
			if err == nil {
				e.at.refs, err = s.services.userRefs(ctx, repo, e.at, nil)
			}
			return repo, e.at, err
		},
		openDoors: func(keys model.Secrets) error {
			s.openDoors(ctx, *e, keys, exceeded)
			return nil
		},
	}.checkOut(ctx)
	if err != nil {
		return err
	}
	image := s.services.measuringImage(e.plan.Toolchain, e.plan.image)
	measuring.Go(func() { s.services.watchSize(ctx, e.box, e.plan.Budget, image, exceeded) })
	return use(ctx, env)
}

func (s *scratch) openDoors(ctx context.Context, e errand, keys model.Secrets, exceeded func(*gateway.Exceeded)) {
	note := func(event model.Event) {
		if e.author != "" {
			event.Session = e.author
			s.services.Audit.Add(event)
		}
	}
	internet := s.doors.toInternet(ctx, e.box, e.plan.Spec, e.plan.image, keys, note)
	if e.wanted != nil {
		internet.Wanted = e.wanted
	}
	doors := gateway.New(gateway.Session{
		Name: e.box.Name, Egress: internet,
		LFS: func(ctx context.Context) (*gitea.Repository, error) {
			return s.services.Forge.Repository(ctx, e.at.from.ForgeSlug)
		},
		Budget: gateway.NewMeter(e.plan.Budget, exceeded), Record: note, Ready: s.services.Audit.Ready,
	})
	context.AfterFunc(ctx, doors.CloseModel)
	go doors.Serve(e.box.Tunnel())
}

// command is a user's command for bash. setting names the setting that its time limit comes from.
type command struct {
	text, setting string
	seconds       int64
	// show, if set, gets the output as it comes.
	show func([]byte)
}

// run runs a command at the top of the checkout. Whatever the command itself does is a result, and no error.
func (e errand) run(ctx context.Context, c command, env []string) (model.Check, error) {
	limit, began := time.Duration(c.seconds)*time.Second, time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTooSlow)
	defer cancel()
	log := checklog.NewMasked(e.plan.Given.Secrets)
	script, long := guestapi.Fit(c.text, guestapi.RunTaskFile)
	exit, err := sandbox.Call(ctx, e.box, guestapi.Launch, guestapi.Process{
		Args: []string{"bash", "-c", commandScript, script}, LongTask: long,
		Dir: e.at.dir, Env: append(env, "CI=true", "NO_COLOR=1"), Input: new(""),
	}, wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		if log.Add(frame.Payload); log.Size() > maxOutput {
			return errFloods
		}
		if c.show != nil {
			c.show(frame.Payload)
		}
		return nil
	}})
	took := time.Since(began).Round(time.Second)
	result := model.Check{State: model.CheckBroken, Commit: e.at.from.Commit, Command: c.text, Seconds: int64(took.Seconds()), Log: log.End()}
	exceeded, overLimit := errors.AsType[*gateway.Exceeded](context.Cause(ctx))
	switch {
	case err == nil && exit.Code == 0:
		result.State, result.Detail = model.CheckPassed, "exited with 0"
	case err == nil:
		result.State, result.Detail = model.CheckFailed, fmt.Sprintf("exited with %d", exit.Code)
	case errors.Is(err, errTooSlow):
		result.Detail = fmt.Sprintf("was ended after %s (%s)", limit, c.setting)
	case errors.Is(err, errFloods):
		result.Detail = "was ended for printing more than " + units.BytesSize(maxOutput)
	case overLimit:
		result.Detail = "reached " + budget.Describe(exceeded.Kind, exceeded.Limit)
	case errors.Is(err, sandbox.ErrNoTunnel) && ctx.Err() == nil:
		result.Detail = lostSandbox
	default:
		return model.Check{}, err
	}
	return result, nil
}
