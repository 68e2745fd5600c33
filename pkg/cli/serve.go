package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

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

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the supervisor in the foreground (other commands start it when they need it)", Args: cobra.NoArgs}
	exitWhenIdle := cmd.Flags().Bool("exit-when-idle", false, "stop the forge and exit after 30 minutes with nothing to do")
	stdio := cmd.Flags().Bool("stdio", false, "answer a workstation on standard input and output; FORGE_SERVER runs this over ssh")
	pages := cmd.Flags().Bool("pages", false, "keep a server's review page; `forge open` runs this")
	cmd.Flags().Lookup("pages").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("exit-when-idle", "stdio", "pages")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		paths, err := config.FindPaths()
		switch {
		case err != nil:
			return err
		case *stdio:
			return a.serveStdio(cmd.Context(), paths)
		case *pages:
			return servePages(cmd.Context(), paths)
		}
		return supervisor.Serve(cmd.Context(), paths, slog.New(slog.NewTextHandler(a.console.Err, nil)), *exitWhenIdle)
	}
	return cmd
}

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
