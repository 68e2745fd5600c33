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

func newConfigCommand(l *loader) *cobra.Command {
	cmd := newReportCommand("config", "Show each setting, and where it was set", l, needs{noConnect: true}, runConfig)
	cmd.Long = cmd.Short + ".\nThe first to set a key wins: " +
		"a flag, the environment, your file for this repository, and then your config.env."
	cmd.AddCommand(newConfigSetCommands(l)...)
	return cmd
}

func runConfig(ctx context.Context, e *env, o reportOptions) error {
	// This command is how a wrong FORGE_SERVER is found, so it must work without the server.
	if _, err := e.useServer(ctx); err != nil {
		e.console.Notice("the server's own settings are not shown: " + err.Error())
	}
	for i, entry := range e.config.Entries {
		// An address has many spellings, so this shows the one in use.
		if strings.Contains(entry.Key, "OLLAMA") {
			e.config.Entries[i].Value = e.config.OllamaURL
		}
	}
	if o.json {
		return printJSON(e.console, e.config.Entries)
	}
	rows := [][]string{{"KEY", "VALUE", "SET IN"}}
	for _, entry := range e.config.Entries {
		rows = append(rows, []string{entry.Key, entry.Value, entry.Source})
	}
	if err := e.console.Print(ui.Table(rows)); err != nil {
		return err
	}
	e.console.Say("\nYour settings go in " + e.link.Paths.File() + "\n")
	if e.repo != nil {
		e.console.Say("Those for this repository go in " + e.link.Paths.RepositoryFile(e.repo.Slug) + "\n")
	}
	return nil
}

type configSetOptions struct {
	// value is empty to remove the setting.
	key, value string
	local      bool
}

func newConfigSetCommands(l *loader) []*cobra.Command {
	var o configSetOptions
	set := &cobra.Command{
		Use:   "set KEY VALUE",
		Short: "Store a setting",
		Long: "Store a setting. `forge config` lists the keys.\n" +
			"A VALUE of - is read from standard input, unseen, which keeps a secret out of your shell's history.",
		Example: "  forge config set FORGE_AGENT codex\n  forge config set --local FORGE_CHECK \"make test\"\n" +
			"  forge config set FORGE_AGENT_API_KEY -",
		Args: cobra.ExactArgs(2),
	}
	unset := &cobra.Command{Use: "unset KEY", Short: "Remove a stored setting", Args: cobra.ExactArgs(1)}
	for _, cmd := range []*cobra.Command{set, unset} {
		cmd.Flags().BoolVar(&o.local, "local", false, "for this repository only")
		cmd.ValidArgsFunction = firstOnly(settingNames)
		cmd.PreRun = func(_ *cobra.Command, args []string) { o.key, o.value = strings.ToUpper(args[0]), optional(args[1:]) }
		cmd.RunE = runE(l, needs{pathsOnly: true}, &o, runConfigSet)
	}
	return []*cobra.Command{set, unset}
}

// runConfigSet depends on no other setting, so that it can mend a bad one.
func runConfigSet(ctx context.Context, e *env, o configSetOptions) (err error) {
	file := e.link.Paths.File()
	if o.local {
		repo, err := workspace.Open(ctx, e.loader.repoDir)
		if err != nil {
			return err
		}
		if err := e.loader.identify(ctx, e.link.Paths, repo, needs{noConnect: true}); err != nil {
			return err
		}
		file = e.link.Paths.RepositoryFile(repo.Slug)
	}
	if o.value == "-" {
		if o.value, err = readSecret(e.console, o.key); err != nil {
			return err
		}
	}
	if err := config.Store(file, o.key, o.value); err != nil {
		return err
	}
	e.console.Notice("changed " + file)
	if os.Getenv(o.key) != "" {
		e.console.Notice(o.key + " is also in your environment, which wins")
	}
	return nil
}

func readSecret(console *ui.Console, key string) (string, error) {
	var read []byte
	var err error
	if in := ui.Terminal(console.In); in != nil {
		console.Say(key + ": ")
		read, err = term.ReadPassword(int(in.Fd()))
		console.Say("\n")
	} else {
		read, err = io.ReadAll(io.LimitReader(console.In, 64<<10))
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(read), "\ufeff"))
	if value == "" && err == nil {
		err = usageError("no value was given", "To remove the setting, use `forge config unset "+key+"`.")
	}
	return value, err
}
