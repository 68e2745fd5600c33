package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"forge/pkg/internal/config"
	"forge/pkg/internal/supervisor"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the supervisor in the foreground (other commands start it when they need it)", Args: cobra.NoArgs}
	exitWhenIdle := cmd.Flags().Bool("exit-when-idle", false, "stop the forge and exit after 30 minutes with nothing to do")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		paths, err := config.FindPaths()
		if err != nil {
			return err
		}
		return supervisor.Serve(cmd.Context(), paths, slog.New(slog.NewTextHandler(a.console.Err, nil)), *exitWhenIdle)
	}
	return cmd
}
