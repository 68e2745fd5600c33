package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"forge/pkg/api/wire"
	"forge/pkg/supervisor/ollama"
	"forge/pkg/workstation/control"
)

func (a *app) modelsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "models", Short: "List Ollama's models, and whether each can drive an agent", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.models(cmd.Context(), *asJSON) }
	return cmd
}

func (a *app) models(ctx context.Context, asJSON bool) error {
	s, err := a.load(ctx, needs{})
	if err != nil {
		return err
	}
	var models []ollama.Installed
	if s.link.Server != nil {
		models, err = control.Ask(ctx, s.link.Server, control.Models, wire.None{})
	} else {
		models, err = ollama.Catalogue(ctx, s.config.OllamaURL)
	}
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(a.console, models)
	case len(models) == 0:
		a.console.Notice("Ollama has no models. Pull one that supports tools, such as `ollama pull qwen3-coder`")
		return nil
	}
	rows := [][]string{{"NAME", "SIZE", "MAX CONTEXT", "CAN DRIVE AN AGENT"}}
	for _, installed := range models {
		verdict, window := "no: "+installed.Reason, ""
		if installed.Usable {
			verdict = strings.TrimSuffix("yes, but "+installed.Reason, ", but ")
		}
		if installed.Context > 0 {
			window = strconv.Itoa(installed.Context)
		}
		rows = append(rows, []string{installed.Name, units.HumanSize(float64(installed.Size)), window, verdict})
	}
	return printTable(a.console, rows)
}
