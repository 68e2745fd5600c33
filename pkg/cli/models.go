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

func newModelsCommand(l *loader) *cobra.Command {
	return newReportCommand("models", "List Ollama's models, and whether each can drive an agent",
		l, needs{}, runModels)
}

func runModels(ctx context.Context, e *env, o reportOptions) (err error) {
	var models []ollama.Installed
	if e.link.Server != nil {
		models, err = control.Ask(ctx, e.link.Server, control.Models, wire.None{})
	} else {
		models, err = ollama.Catalogue(ctx, e.config.OllamaURL)
	}
	if err != nil {
		return err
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
	return printList(e.console, o.json, models, rows,
		"Ollama has no models. Pull one that supports tools, such as `ollama pull qwen3-coder`")
}
