package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gateway"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/sandbox"
	"forge/pkg/text/checklog"
)

const maxCheckOutput = 64 * units.MiB

// checkScript gives the command one pipe, which keeps its two streams in order.
const checkScript = `git ls-files --stage | sed -n 's/^160000 [^\t]*\t//p' | while read -r path; do
	[ -e "$path/.git" ] || echo "forge: the submodule $path is empty, because the user's checkout does not have it at the commit that is pinned here"
done
exec bash -c -- "$0" 2>&1`

var (
	errCheckOverdue = errors.New("overdue")
	errCheckFloods  = errors.New("flood")
)

// Checker runs checks and probes. Each gets a scratch box, and no session.
type Checker struct {
	services *Services
	pool     *sandbox.Pool
	doors    *doors
	planner  *Planner
	bases    *Bases
	attempts attempts
	open     context.Context
}

// inScratch runs use with a box that is not started yet, and then discards the box.
func (c *Checker) inScratch(ctx context.Context, purpose string, use func(context.Context, *sandbox.Box) error) error {
	attempt := c.attempts.begin(ctx, "", purpose)
	defer attempt.end()
	box, err := c.pool.Scratch(purpose + "-" + strings.ToLower(rand.Text()[:8]))
	if err != nil {
		return err
	}
	defer c.pool.Drop(c.open, box)
	if err := use(attempt.ctx, box); err != nil {
		return attempt.explain(err)
	}
	return nil
}

// Check runs the user's check on a commit, in a box that reaches neither a model nor the forge.
// What it asks of the internet goes in the audit log of the session called author.
func (c *Checker) Check(ctx context.Context, caller Caller, images model.ImageOptions, check api.CheckSpec, from model.BaseCommit, author string) (result model.Check, err error) {
	defer c.bases.Pin(from)()
	err = c.inScratch(ctx, "check", func(ctx context.Context, box *sandbox.Box) error {
		p, err := c.planner.plan(ctx, caller, images, check.Launch)
		if err != nil {
			return err
		}
		p.Turn.Fork = from.Fork
		var measuring sync.WaitGroup
		defer measuring.Wait()
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		exceeded := func(limit *gateway.Exceeded) { stop(limit) }

		at := workplace{name: box.Name, dir: path.Join(guestapi.Home, check.Folder), branch: "forge-check", from: from}
		env, err := filling{
			services: c.services, box: box, plan: p, caller: caller,
			locate: func(ctx context.Context) (*gitea.Repository, workplace, error) {
				repo, err := c.services.Forge.Repository(ctx, from.ForgeSlug)
				return repo, at, err
			},
			openDoors: func(keys model.Secrets) error {
				c.openDoors(ctx, box, p, keys, author, exceeded)
				return nil
			},
		}.checkOut(ctx)
		if err != nil {
			return err
		}
		caller.Progress("running the check")
		image := c.services.measuringImage(p.Toolchain, p.image)
		measuring.Go(func() { c.services.watchSize(ctx, box, p.Budget, image, exceeded) })
		result, err = runCheck(ctx, box, check.CheckCommand, at, env)
		return err
	})
	return result, err
}

func (c *Checker) openDoors(ctx context.Context, box *sandbox.Box, p plan, keys model.Secrets, author string, exceeded func(*gateway.Exceeded)) {
	note := func(event model.Event) {
		if author != "" {
			event.Session = author
			c.services.Audit.Add(event)
		}
	}
	doors := gateway.New(gateway.Session{
		Name: box.Name, Egress: c.doors.toInternet(ctx, box, p.Spec, p.image, keys, note),
		Budget: gateway.NewMeter(p.Budget, exceeded), Record: note, Ready: c.services.Audit.Ready,
	})
	context.AfterFunc(ctx, doors.CloseModel)
	go doors.Serve(box.Tunnel())
}

func runCheck(ctx context.Context, box *sandbox.Box, check api.CheckCommand, at workplace, env []string) (model.Check, error) {
	limit, began := time.Duration(check.Seconds)*time.Second, time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errCheckOverdue)
	defer cancel()
	var log checklog.Buffer
	exit, err := sandbox.Call(ctx, box, guestapi.Launch, guestapi.Process{
		Args: []string{"bash", "-c", checkScript, check.Command},
		Dir:  at.dir, Env: append(env, "CI=true", "NO_COLOR=1"), Input: new(""),
	}, wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		if log.Add(frame.Payload); log.Size() > maxCheckOutput {
			return errCheckFloods
		}
		return nil
	}})
	took := time.Since(began).Round(time.Second)
	result := model.Check{State: model.CheckBroken, Commit: at.from.Commit, Command: check.Command, Seconds: int64(took.Seconds()), Log: log.String()}
	exceeded, overLimit := errors.AsType[*gateway.Exceeded](context.Cause(ctx))
	switch {
	case err == nil && exit.Code == 0:
		result.State, result.Detail = model.CheckPassed, "exited with 0"
	case err == nil:
		result.State, result.Detail = model.CheckFailed, fmt.Sprintf("exited with %d", exit.Code)
	case errors.Is(err, errCheckOverdue):
		result.Detail = fmt.Sprintf("was ended after %s (FORGE_CHECK_TIMEOUT)", limit)
	case errors.Is(err, errCheckFloods):
		result.Detail = "was ended for printing more than " + units.BytesSize(maxCheckOutput)
	case overLimit:
		result.Detail = "reached " + budget.Describe(exceeded.Kind, exceeded.Limit)
	case errors.Is(err, sandbox.ErrNoTunnel) && ctx.Err() == nil:
		result.Detail = "lost its sandbox, perhaps for want of memory (--memory)"
	default:
		return model.Check{}, err
	}
	return result, nil
}
