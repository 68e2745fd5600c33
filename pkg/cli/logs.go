package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs [SESSION]", Short: "Show the record of what a session did, and what it was refused", Args: cobra.MaximumNArgs(1),
		Long: "Show the record of what a session did, and what it was refused: each push, PR, comment, fetch and model call.\n" +
			"For the agent's own output, use `forge attach`." + aboutSession,
	}
	follow, asJSON := cmd.Flags().BoolP("follow", "f", false, "go on until the session ends"), cmd.Flags().Bool("json", false, "print one JSON object a line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.logs(cmd.Context(), api.LogsRequest{Session: first(args), Follow: *follow}, *asJSON)
	}
	return cmd
}

func (a *app) logs(ctx context.Context, reading api.LogsRequest, asJSON bool) error {
	s, err := a.load(ctx, needs{})
	if err != nil {
		return err
	}
	_, err = control.Converse(ctx, s.link, api.Logs, reading, wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		if asJSON {
			return printEncoded(a.console, frame.Payload)
		}
		event, err := wire.Value[model.Event](frame)
		if err != nil {
			return err
		}
		return a.console.Print(describeEvent(event))
	}})
	return err
}

func describeEvent(event model.Event) string {
	details := []string{event.Target, event.Reason}
	if event.InputTokens+event.OutputTokens > 0 {
		details = append(details, fmt.Sprintf("%d tokens in, %d out", event.InputTokens, event.OutputTokens))
	}
	if event.Grant != "" {
		details = append(details, "(forge allow "+event.Session+" "+event.Grant+")")
	}
	if event.Estimated {
		details = append(details, "(estimated)")
	}
	if event.Bytes > 0 {
		details = append(details, units.HumanSize(float64(event.Bytes)))
	}
	text := fmt.Sprintf("%s %-5s %-5s %-10s %s\n", event.Time.Local().Format(time.DateTime), event.Actor, event.Verdict, event.Kind,
		ui.Line(strings.TrimSpace(strings.Join(details, "  "))))
	for _, tool := range event.Tools {
		text += "    asks for " + ui.Line(tool) + "\n"
	}
	return text
}
