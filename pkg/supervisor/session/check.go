package session

import (
	"context"
	"errors"
	"path"
	"sync"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/sandbox"
)

// Checker runs checks and probes.
type Checker struct {
	scratch *scratch
	planner *Planner
	bases   *Bases
	setups  *Setups
	spares  *spares
	// answering is the lock of proof.Answers.
	answering sync.Mutex
}

// runCheck makes one run of the user's check.
func (c *Checker) runCheck(ctx context.Context, caller Caller, t trial, check api.CheckCommand, step string) (result model.Check, err error) {
	err = c.inTrial(ctx, caller, t, func(ctx context.Context, e errand, env []string) (err error) {
		caller.Progress(step)
		result, err = e.run(ctx, command{text: check.Command, seconds: check.Seconds, setting: "FORGE_CHECK_TIMEOUT"}, env)
		down := ""
		if result.State == model.CheckFailed {
			down, _ = downServices(ctx, e.box, e.plan.Services)
			result = withDown(result, down, e.plan.Services)
		}
		if t.grades && (down != "" || result.Detail == lostSandbox) {
			return errors.New("the check " + result.Detail)
		}
		return err
	})
	if failed, isService := errors.AsType[*serviceFailure](err); isService && (failed.usesCheckout || !t.grades) {
		return failed.asCheck(check.Command, t.from.Commit), nil
	}
	if failed, isPRs := errors.AsType[*setupFailure](err); isPRs && failed.ofAgent {
		return failed.asCheck(check.Command), nil
	}
	return result, err
}

// trial is a PR's commit in a fresh box, for a check or a preview.
type trial struct {
	purpose string
	images  model.ImageOptions
	launch  api.Launch
	folder  string
	from    model.BaseCommit
	author  string
	// refreshed says that an earlier run has brought the base up to date.
	refreshed bool
	// grades makes an error of a service or a sandbox that may have failed by no fault of the commit's.
	grades bool
	// prepare, if set, gets the checkout before anything of the set-up's or the user's is in the box.
	prepare func(context.Context, errand) error
}

// inTrial runs use once the box has the checkout, the set-up's result, what the user gives and its services. Then it discards the box.
func (c *Checker) inTrial(ctx context.Context, caller Caller, t trial, use func(context.Context, errand, []string) error) error {
	defer c.bases.Pin(t.from)()
	if !t.refreshed {
		if err := c.bases.Refresh(ctx, caller, t.from); err != nil {
			return err
		}
	}
	var p plan
	var spare claim
	choose := func(ctx context.Context) (_ *sandbox.Box, err error) {
		if p, err = c.planner.plan(ctx, caller, t.images, t.launch); err == nil {
			spare = c.spares.take(ctx, caller, p, t.from.ForgeSlug, sandbox.Check)
		}
		return spare.box, err
	}
	return c.scratch.inChosenBox(ctx, t.purpose, choose, func(ctx context.Context, box *sandbox.Box) error {
		at := workplace{name: uniqueName(t.purpose), dir: path.Join(guestapi.Home, t.folder), branch: "forge-" + t.purpose, from: t.from}
		e := errand{box: box, caller: caller, plan: p, at: at, author: t.author}
		return c.scratch.checkOut(ctx, &e, func(ctx context.Context, env []string) error {
			if t.prepare != nil {
				if err := t.prepare(ctx, e); err != nil {
					return err
				}
			}
			key, err := c.setups.install(ctx, e, origin{users: t.from.Fork, agents: t.from.Commit})
			hurry := spare.renew(e.at, key)
			defer hurry()
			if err != nil {
				return err
			}
			if err := give(ctx, box, caller, p.Given, at.dir); err != nil {
				return err
			}
			if err := p.startServices(ctx, box, caller, at.dir); err != nil {
				return err
			}
			return use(ctx, e, env)
		})
	})
}
