package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"forge/pkg/config"
	"forge/pkg/supervisor"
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
