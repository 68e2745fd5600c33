package supervisor

import (
	"context"
	"slices"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/text/problem"
)

// checkEngine builds the images, starts the forge, and tests a sandbox.
func (c command) checkEngine(ctx context.Context, request api.DoctorRequest) []api.Finding {
	engine := api.Finding{Name: "engine", State: api.Pass, Detail: c.engine.Endpoint.Host + ", rootless"}
	if !c.engine.Rootless() {
		engine.State, engine.Detail = api.Warn, c.engine.Endpoint.Host+", not rootless"
		engine.Remedy = "The agent is never root. On Linux, a rootless engine also limits what a flaw in the engine could do."
	}
	layers, err := c.sessions.Planner.PrepareImages(ctx, c.caller, c.from.Images, request.Agent, request.Toolchain)
	if err != nil {
		return []api.Finding{engine, api.Failed("images", api.Fail, err)}
	}
	image := layers[len(layers)-1]
	c.caller.Progress("starting the forge")
	forge := api.Finding{Name: "forge", State: api.Pass, Detail: "it runs, and knows its accounts"}
	if err := c.forge.Check(ctx); err != nil {
		forge = api.Failed("forge", api.Fail, err)
	}
	c.caller.Progress("testing a sandbox")
	probed, err := c.sessions.Checker.Probe(ctx, image, request.Limits)
	if err != nil && problem.From(err).Remedy == "" {
		err = problem.Wrap(err, "cannot test a sandbox", "Check that the engine has free disk and memory, and accepts the limits in `forge config`.")
	}
	if err != nil {
		probed = []api.Finding{api.Failed("sandbox", api.Fail, err)}
	}
	return append([]api.Finding{engine, {Name: "images", State: api.Pass, Detail: image}, forge}, probed...)
}

// diagnose answers `forge doctor`. It stops early if the user's own forge or cluster refuses access.
func (c command) diagnose(ctx context.Context, request api.DoctorRequest) ([]api.Finding, error) {
	if err := c.checkToken(ctx); err != nil {
		return []api.Finding{api.Failed("forge", api.Fail, err)}, nil
	}
	provider := api.Finding{Name: c.provider.Traits().Kind, State: api.Pass, Detail: c.provider.Address()}
	if err := c.provider.CheckAccess(ctx); err != nil {
		return []api.Finding{api.Failed(provider.Name, api.Fail, err)}, nil
	}
	findings := c.checkEngine(ctx, request)
	if !slices.ContainsFunc(findings, func(found api.Finding) bool { return found.Name == provider.Name }) {
		findings = slices.Insert(findings, 0, provider)
	}
	if c.provider.Address() == c.engine.Address() {
		findings = append(findings, checkMemory(c.engine.Memory(), request.Limits.Memory)...)
	}
	return append(findings, checkResults(c.results, c.from.Images.Setup.Cache)), nil
}

// checkMemory warns of a limit that a sandbox cannot reach. The machine would run out first, and could end the forge for it.
func checkMemory(has, limit int64) []api.Finding {
	if has == 0 || has > limit {
		return nil
	}
	return []api.Finding{{
		Name: "memory", State: api.Warn,
		Detail: "the engine's machine has " + units.BytesSize(float64(has)) + ", and one sandbox may use " + units.BytesSize(float64(limit)),
		Remedy: "Lower FORGE_AGENT_MEM_LIMIT, or give a virtual machine more: in Docker Desktop's settings, " +
			"with `colima start --memory 8`, or with `podman machine set --memory 8192`.",
	}}
}
