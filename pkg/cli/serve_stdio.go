package cli

import (
	"context"
	"os"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/supervisor"
	"forge/pkg/supervisor/ollama"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
)

// serveStdio is the server's end. It never follows a FORGE_SERVER of its own.
func (a *app) serveStdio(ctx context.Context, paths config.Paths) error {
	client, mux := control.Client{Paths: paths}, wire.Mux{}
	withSettings(mux, paths, control.Describe, func(_ context.Context, own config.Loaded, _ wire.None) (control.Machine, error) {
		host, err := findHost(own.Settings)
		machine := control.Machine{Host: host, Settings: own.ServerSide(), HasState: supervisor.HasState(paths), NotifyEnv: notifyOf(config.Desktop).Env}
		if err != nil {
			machine.NoEngine = problem.From(err)
		}
		return machine, nil
	})
	withSettings(mux, paths, control.Models, func(ctx context.Context, own config.Loaded, _ wire.None) ([]ollama.Installed, error) {
		return ollama.Catalogue(ctx, own.OllamaURL)
	})
	withSettings(mux, paths, control.CheckModel, func(ctx context.Context, own config.Loaded, choice control.ModelChoice) ([]api.Finding, error) {
		return checkOllama(ctx, own.OllamaURL, choice), nil
	})
	control.Sources.Handle(mux, func(ctx context.Context, _ *wire.Conn, grants []grant.Grant) (model.Registries, error) {
		return registry.ReadOwn(ctx, grants)
	})
	control.Usage.Handle(mux, func(ctx context.Context, _ *wire.Conn, _ wire.None) ([]model.Usage, error) {
		return supervisor.Usage(ctx, paths)
	})
	control.AwaitDown.Handle(mux, func(ctx context.Context, _ *wire.Conn, none wire.None) (wire.None, error) {
		return none, client.AwaitDown(ctx)
	})
	return client.ServeStdio(ctx, a.console.In, a.console.Out, version(), mux)
}

func withSettings[In, Out any](mux wire.Mux, paths config.Paths, op wire.Op[In, Out], handler func(context.Context, config.Loaded, In) (Out, error)) {
	op.Handle(mux, func(ctx context.Context, _ *wire.Conn, in In) (none Out, err error) {
		own, err := config.Load(nil, os.Environ(), paths.File())
		if err != nil {
			return none, err
		}
		return handler(ctx, own, in)
	})
}
