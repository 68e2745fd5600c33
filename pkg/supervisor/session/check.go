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
	defer c.bases.Pin(from)()
	if err := c.bases.Refresh(ctx, caller, from); err != nil {
		return result, err
	}
	var p plan
	var spare claim
	choose := func(ctx context.Context) (_ *sandbox.Box, err error) {
		if p, err = c.planner.plan(ctx, caller, images, check.Launch); err == nil {
			spare = c.spares.take(ctx, p, from.ForgeSlug, sandbox.Check)
		}
		return spare.box, err
	}
	err = c.scratch.inChosenBox(ctx, "check", choose, func(ctx context.Context, box *sandbox.Box) error {
		at := workplace{name: uniqueName("check"), dir: path.Join(guestapi.Home, check.Folder), branch: "forge-check", from: from}
		e := errand{box: box, caller: caller, plan: p, at: at, author: author}
		return c.scratch.checkOut(ctx, e, func(ctx context.Context, env []string) error {
			key, err := c.setups.install(ctx, e, origin{users: from.Fork, agents: from.Commit})
			hurry := spare.renew(key)
			defer hurry()
			if failed, isPRs := errors.AsType[*setupFailure](err); isPRs && failed.ofAgent {
				result = failed.asCheck(check.Command)
				return nil
			}
			if err == nil {
				err = give(ctx, box, caller, p.Given, at.dir)
			}
			if err != nil {
				return err
			}
			caller.Progress("running the check")
			result, err = e.run(ctx, command{text: check.Command, seconds: check.Seconds, setting: "FORGE_CHECK_TIMEOUT"}, env)
			return err
		})
	})
	return result, err
}
