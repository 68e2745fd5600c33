package supervisor

import (
	"context"

	"forge/pkg/text/problem"

	"forge/pkg/api"
)

func (c command) doctor(ctx context.Context, checkup api.Checkup) ([]api.Check, error) {
	engine := api.Check{Name: "engine", State: api.Pass, Detail: c.engine.Endpoint.Host + ", rootless"}
	if !c.engine.Rootless() {
		engine.State, engine.Detail = api.Warn, c.engine.Endpoint.Host+", not rootless"
		engine.Remedy = "The agent is never root. On Linux, a rootless engine also limits what a flaw in the engine could do."
	}
	var layers []string
	err := c.sessions.ReadyForge(ctx, c.caller, c.from.Images)
	if err == nil {
		layers, err = c.sessions.Images.Sandbox(ctx, c.from.Images, checkup.Agent, checkup.Toolchain, c.caller)
	}
	if err != nil {
		return []api.Check{engine, api.Failed("images", api.Fail, err)}, nil
	}
	image := layers[len(layers)-1]
	c.caller.Progress("starting the forge")
	forge := api.Check{Name: "forge", State: api.Pass, Detail: "it runs, and knows its accounts"}
	if err := c.forge.Check(ctx); err != nil {
		forge = api.Failed("forge", api.Fail, err)
	}
	c.caller.Progress("testing a sandbox")
	probed, err := c.sessions.Probe(ctx, image, checkup.Limits)
	if err != nil && problem.From(err).Remedy == "" {
		err = problem.Wrap(err, "cannot test a sandbox", "Check that the engine has free disk and memory, and accepts the limits in `forge config`.")
	}
	if err != nil {
		probed = []api.Check{api.Failed("sandbox", api.Fail, err)}
	}
	return append([]api.Check{engine, {Name: "images", State: api.Pass, Detail: image}, forge}, probed...), nil
}
