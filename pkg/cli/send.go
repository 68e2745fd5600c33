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

type sendOptions struct{ api.SendRequest }

func newSendCommand(l *loader) *cobra.Command {
	var o sendOptions
	return &cobra.Command{
		Use:   "send [SESSION] TEXT",
		Short: "Give a running agent a message, without interrupting it",
		Long: "Give a running agent a message, without interrupting it.\n" +
			"With two or more arguments, the first is the session. A TEXT of - is read from standard input.",
		Example:           "  forge send \"leave the docs alone\"\n  forge send issue-3 \"use the existing parser\"",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: firstOnly(sessionNames(l, api.SessionState.Active)),
		PreRunE:           o.parse,
		RunE:              runE(l, needs{engine: true}, &o, runSend),
	}
}

func (o *sendOptions) parse(cmd *cobra.Command, args []string) (err error) {
	o.Session, args = cutSession(args)
	o.Text, err = readMessage(cmd.InOrStdin(), strings.Join(args, " "))
	return err
}

// readMessage takes a text of - from standard input.
func readMessage(stdin io.Reader, text string) (string, error) {
	if text == "-" {
		read, err := io.ReadAll(io.LimitReader(stdin, maxTask))
		if err != nil {
			return "", err
		}
		text = string(read)
	}
	text, err := session.CleanMessage(text)
	if err != nil {
		return "", misuse(err)
	}
	return text, nil
}

func runSend(ctx context.Context, e *env, o sendOptions) error {
	to, err := control.Call(ctx, e.link, api.Send, o.SendRequest)
	switch {
	case err != nil:
	case to.State != model.Running:
		e.console.Notice("the message is kept for the next turn of " + to.Name)
	default:
		e.console.Notice("sent to " + to.Name + ". `forge logs " + to.Name + "` shows when it has arrived")
	}
	return err
}
