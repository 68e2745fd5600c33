package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"forge/pkg/config"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/workspace"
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

func (a *app) configSetCommands() []*cobra.Command {
	set := &cobra.Command{
		Use: "set KEY VALUE", Short: "Store a setting", Args: cobra.ExactArgs(2),
		Long:    "Store a setting. `forge config` lists the keys.\nA VALUE of - is read from standard input, unseen, which keeps a secret out of your shell's history.",
		Example: "  forge config set FORGE_AGENT codex\n  forge config set --local FORGE_CHECK \"make test\"\n  forge config set FORGE_AGENT_API_KEY -",
	}
	unset := &cobra.Command{Use: "unset KEY", Short: "Remove a stored setting", Args: cobra.ExactArgs(1)}
	for _, cmd := range []*cobra.Command{set, unset} {
		local := cmd.Flags().Bool("local", false, "for this repository only")
		cmd.ValidArgsFunction = firstOnly(settingNames)
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			return a.configSet(cmd.Context(), strings.ToUpper(args[0]), first(args[1:]), *local)
		}
	}
	return []*cobra.Command{set, unset}
}

// configSet depends on no other setting, so that it can mend a bad one.
func (a *app) configSet(ctx context.Context, key, value string, local bool) error {
	paths, err := config.FindPaths()
	if err != nil {
		return err
	}
	file := paths.File()
	if local {
		repo, err := workspace.Open(ctx, a.repoDir)
		if err != nil {
			return err
		}
		if err := a.identify(ctx, paths, repo, needs{ownConnect: true}); err != nil {
			return err
		}
		file = paths.RepositoryFile(repo.Slug)
	}
	if value == "-" {
		if value, err = a.readSecret(key); err != nil {
			return err
		}
	}
	if err := config.Store(file, key, value); err != nil {
		return err
	}
	if a.console.Notice("changed " + file); os.Getenv(key) != "" {
		a.console.Notice(key + " is also in your environment, which wins")
	}
	return nil
}

func (a *app) readSecret(key string) (string, error) {
	var read []byte
	var err error
	if in := ui.Terminal(a.console.In); in != nil {
		a.console.Say(key + ": ")
		read, err = term.ReadPassword(int(in.Fd()))
		a.console.Say("\n")
	} else {
		read, err = io.ReadAll(io.LimitReader(a.console.In, 64<<10))
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(read), "\ufeff"))
	if value == "" && err == nil {
		err = usageError("no value was given", "To remove the setting, use `forge config unset "+key+"`.")
	}
	return value, err
}
