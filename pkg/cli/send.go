package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/session"
	"forge/pkg/workstation/control"
)

func (a *app) sendCommand() *cobra.Command {
	return &cobra.Command{
		Use: "send [SESSION] TEXT", Args: cobra.MinimumNArgs(1), Short: "Give a running agent a message, without interrupting it",
		Long:    "Give a running agent a message, without interrupting it.\nWith two or more arguments, the first is the session. A TEXT of - is read from standard input.",
		Example: "  forge send \"leave the docs alone\"\n  forge send issue-3 \"use the existing parser\"",
		RunE: func(cmd *cobra.Command, args []string) error {
			var message api.SendRequest
			if len(args) > 1 {
				message.Session, args = args[0], args[1:]
			}
			message.Text = strings.Join(args, " ")
			return a.send(cmd.Context(), message)
		},
	}
}

func (a *app) send(ctx context.Context, message api.SendRequest) (err error) {
	if message.Text == "-" {
		read, err := io.ReadAll(io.LimitReader(a.console.In, maxTask))
		if err != nil {
			return err
		}
		message.Text = string(read)
	}
	if message.Text, err = session.CleanMessage(message.Text); err != nil {
		return misuse(err)
	}
	s, err := a.load(ctx, needs{engine: true})
	if err != nil {
		return err
	}
	to, err := control.Call(ctx, s.link, api.Send, message)
	switch {
	case err != nil:
		return err
	case to.State != model.Running:
		a.console.Notice("the message is kept for the next turn of " + to.Name)
	default:
		a.console.Notice("sent to " + to.Name + ". `forge logs " + to.Name + "` shows when it has arrived")
	}
	return nil
}
