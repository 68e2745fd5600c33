package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "config", Short: "Show each setting, and where it was set", Args: cobra.NoArgs,
		Long: "Show each setting, and where it was set.\nThe first to set a key wins: a flag, the environment, your file for this repository, and then your config.env.",
	}
	cmd.AddCommand(a.configSetCommands()...)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.config(cmd.Context(), *asJSON) }
	return cmd
}

func (a *app) config(ctx context.Context, asJSON bool) error {
	s, err := a.load(ctx, needs{ownConnect: true})
	if err != nil {
		return err
	}
	// This command is how a wrong FORGE_SERVER is found, so it must work without the server.
	if _, err := a.useServer(ctx, s); err != nil {
		a.console.Notice("the server's own settings are not shown: " + err.Error())
	}
	for i, entry := range s.config.Entries {
		// An address has many spellings, so this shows the one in use.
		if strings.Contains(entry.Key, "OLLAMA") {
			s.config.Entries[i].Value = s.config.OllamaURL
		}
	}
	if asJSON {
		return printJSON(a.console, s.config.Entries)
	}
	rows := [][]string{{"KEY", "VALUE", "SET IN"}}
	for _, entry := range s.config.Entries {
		rows = append(rows, []string{entry.Key, entry.Value, entry.Source})
	}
	if err := printTable(a.console, rows); err != nil {
		return err
	}
	a.console.Say("\nYour settings go in " + s.link.Paths.File() + "\n")
	if s.repo != nil {
		a.console.Say("Those for this repository go in " + s.link.Paths.RepositoryFile(s.repo.Slug) + "\n")
	}
	return nil
}
