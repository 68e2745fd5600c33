package session

import (
	"context"
	"errors"
	"path"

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
}

// Check runs the user's check on a PR's commit, in a box that reaches neither a model nor the forge.
// What it asks of the internet goes in the audit log of the session called author.
func (c *Checker) Check(
	ctx context.Context, caller Caller, images model.ImageOptions, check api.CheckSpec, from model.BaseCommit, author string,
) (result model.Check, err error) {
	t := trial{purpose: "check", images: images, launch: check.Launch, folder: check.Folder, from: from, author: author}
	err = c.inTrial(ctx, caller, t, func(ctx context.Context, e errand, env []string) (err error) {
		caller.Progress("running the check")
		result, err = e.run(ctx, command{text: check.Command, seconds: check.Seconds, setting: "FORGE_CHECK_TIMEOUT"}, env)
		if result.State == model.CheckFailed {
			down, _ := downServices(ctx, e.box, e.plan.Services)
			result = withDown(result, down, e.plan.Services)
		}
		return err
	})
	if failed, isService := errors.AsType[*serviceFailure](err); isService {
		return failed.asCheck(check.Command, from.Commit), nil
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
}

// inTrial runs use once the box has the checkout, the set-up's result, what the user gives and its services. Then it discards the box.
func (c *Checker) inTrial(ctx context.Context, caller Caller, t trial, use func(context.Context, errand, []string) error) error {
	defer c.bases.Pin(t.from)()
	if err := c.bases.Refresh(ctx, caller, t.from); err != nil {
		return err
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
