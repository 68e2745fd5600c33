package supervisor

import (
	"context"

	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
)

func (c command) doctor(ctx context.Context, checkup control.Checkup) ([]control.Check, error) {
	engine := control.Check{Name: "engine", State: control.Pass, Detail: c.engine.Endpoint.Host + ", rootless"}
	if !c.engine.Rootless() {
		engine.State, engine.Detail = control.Warn, c.engine.Endpoint.Host+", not rootless"
		engine.Remedy = "The agent is never root. On Linux, a rootless engine also limits what a flaw in the engine could do."
	}
	var layers []string
	err := c.sessions.ReadyForge(ctx, c.caller, c.from.Images)
	if err == nil {
		layers, err = c.sessions.Images.Sandbox(ctx, c.from.Images, checkup.Agent, checkup.Toolchain, c.caller)
	}
	if err != nil {
		return []control.Check{engine, control.Failed("images", control.Fail, err)}, nil
	}
	image := layers[len(layers)-1]
	c.caller.Progress("starting the forge")
	forge := control.Check{Name: "forge", State: control.Pass, Detail: "it runs, and knows its accounts"}
	if err := c.forge.Check(ctx); err != nil {
		forge = control.Failed("forge", control.Fail, err)
	}
	c.caller.Progress("testing a sandbox")
	probed, err := c.sessions.Probe(ctx, image, checkup.Limits)
	if err != nil && problem.From(err).Remedy == "" {
		err = problem.Wrap(err, "cannot test a sandbox", "Check that the engine has free disk and memory, and accepts the limits in `forge config`.")
	}
	if err != nil {
		probed = []control.Check{control.Failed("sandbox", control.Fail, err)}
	}
	return append([]control.Check{engine, {Name: "images", State: control.Pass, Detail: image}, forge}, probed...), nil
}
